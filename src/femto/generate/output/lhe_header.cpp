#include "femto/generate/output/lhe_header.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/core/version.hpp"
#include "femto/generate/model/ufo/ufo_theory.hpp"

namespace femto::generate {
namespace {

// The version of MadGraph whose cards and conventions the blocks follow.
constexpr const char* madgraph_version = "3.5.7";

char printable(char c) { return c == '\n' || (c >= ' ' && c <= '~') ? c : '?'; }

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, printable(c));
  }
  return safe;
}

std::string attribute(std::string text) {
  std::ranges::replace(text, '"', '\'');
  return escaped(text);
}

// Several readers go by lines and know no entities, so these blocks hold their text as it is. A space keeps
// anything in it from looking like a tag, or like the end of the block.
std::string verbatim_block(std::string_view tag, std::string_view text) {
  std::string safe;
  for (const char c : text) {
    if ((safe.ends_with('<') && c != '=' && c != ' ') || (safe.ends_with("]]") && c == '>')) safe += ' ';
    safe += printable(c);
  }
  return fmt::format("<{0}>\n<![CDATA[\n{1}]]>\n</{0}>\n", tag, safe);
}

bool is_definition(std::string_view entry) { return trim(entry).starts_with("define "); }

std::string process_card(const GeneratorConfig& config) {
  std::string text =
      "import model " + config.parameters.model_name +
      (config.parameters.theory->files().contains(ufo::own_names_mark) ? " --modelname\n" : "\n");
  if (config.parameters.complex_mass_scheme) text = "set complex_mass_scheme True\n" + text;
  for (int number = 1; const std::string& entry : config.processes) {
    std::string_view line = trim(strip_comment(entry));
    if (is_definition(line)) {
      text += fmt::format("{}\n", line);
      continue;
    }
    for (const std::string_view command : {"generate ", "add process "})
      line.remove_prefix(line.starts_with(command) ? command.size() : 0);
    text += fmt::format("{} {}{}\n", number == 1 ? "generate" : "add process", line,
                        line.find('@') == std::string_view::npos ? fmt::format(" @{}", number) : "");
    ++number;
  }
  return text;
}

std::string madspin_card(const DecayConfig& config) {
  using enum DecayConfig::Mode;
  std::string text = fmt::format("set spinmode {}\nset BW_cut {}\n",
                                 config.mode == full       ? "madspin"
                                 : config.mode == on_shell ? "onshell"
                                                           : "none",
                                 config.breit_wigner_cut);
  for (const std::string& entry : config.decays)
    text += fmt::format("{}{}\n", is_definition(entry) ? "" : "decay ", trim(strip_comment(entry)));
  return text;
}

// MadGraph knows a PDF only as one of its own, or by its id.
std::string madgraph_run_card(RunCard card, const std::array<Beam, 2>& beams) {
  const int id = std::max(beams[0].pdf_id, beams[1].pdf_id);
  for (RunCard::BeamSettings& beam : card.beams) {
    if (to_lower(beam.pdf_label) != "nn23lo1" && !beam.radiates())
      beam.pdf_label = beam.type != 0 ? "lhapdf" : "none";
  }
  if (id > 0 || !parse_integer(card.lhaid)) card.lhaid = std::to_string(id);
  return card.text(RunCard::Dialect::madgraph) + "0 = nhel\n";
}

// In the form in which CMS's NanoAOD looks for them.
std::string weight_definitions(const std::vector<Variation>& variations) {
  std::string text, open_group;
  for (std::size_t i = 0; i < variations.size(); ++i) {
    const Variation& v = variations[i];
    const bool varies_emissions = v.emission_factor != 1;
    const std::string group =
        !v.point.empty()
            ? "<weightgroup name=\"mg_reweighting\" weight_name_strategy=\"includeIdInWeightName\">\n"
            : fmt::format("<weightgroup name=\"{}\" combine=\"{}\">\n",
                          !v.pdf.empty()     ? attribute(v.pdf_set)
                          : varies_emissions ? "Emission scale variation"
                                             : "Central scale variation",
                          v.pdf.empty()              ? "envelope"
                          : v.pdf_error_type.empty() ? "unknown"
                                                     : attribute(v.pdf_error_type));
    if (group != open_group) text += (i == 0 ? "<initrwgt>\n" : "</weightgroup>\n") + group;
    open_group = group;
    if (!v.point.empty()) {
      text += fmt::format("<weight id=\"{}\">{}</weight>\n", attribute(v.point),
                          v.changes.empty() ? " " : escaped(v.changes));
      continue;
    }
    const std::string meaning =
        !v.pdf.empty()
            ? fmt::format("PDF={} MemberID={}", v.pdf_id > 0 ? v.pdf_id - v.pdf_member : 0, v.pdf_member)
        : varies_emissions
            ? fmt::format("MUR=1 MUF=1 ALPSFACT={} PDF={}", v.emission_factor, v.pdf_id)
            : fmt::format("MUR={} MUF={} PDF={}", v.renormalisation_factor, v.factorisation_factor, v.pdf_id);
    text += fmt::format("<weight id=\"{}\" MUR=\"{}\" MUF=\"{}\"{} PDF=\"{}\"> {} </weight>\n", i + 1,
                        v.renormalisation_factor, v.factorisation_factor,
                        varies_emissions ? fmt::format(" ALPSFACT=\"{}\"", v.emission_factor) : "", v.pdf_id,
                        meaning);
  }
  return text.empty() ? text : text + "</weightgroup>\n</initrwgt>\n";
}

std::string own_blocks(const RunInfo& info, const GeneratorConfig& config, const EventRequest& request) {
  std::string text = "<femtoProcesses>\n";
  for (const std::string& process : config.processes) text += escaped(process) + "\n";
  text += fmt::format("</femtoProcesses>\n<femtoRunCard>\n{}</femtoRunCard>\n", escaped(config.run.text()));
  return text +
         fmt::format(
             "<femtoSampling>\n{} = warm_up_seed\n{} = accuracy\n{} = overweight\n{:.7e} = maximum_weight\n"
             "{} = weighted\n{} = precision\n</femtoSampling>\n",
             config.seed, config.accuracy, config.overweight, info.maximum_weight, request.weighted,
             config.precision == Precision::mixed ? "mixed" : "double");
}

std::string init_block(const RunInfo& info, const EventRequest& request) {
  // With -4 the weights average to the cross section; with -3 a reader takes it from the lines below.
  const auto& [first, second] = info.beams;
  std::string text = fmt::format("<init>\n{} {} {:.8e} {:.8e} 0 0 {} {} {} {}\n", first.pdg, second.pdg,
                                 first.energy, second.energy, first.pdf_id, second.pdf_id,
                                 info.config.run.event_norm == "average" ? -4 : -3, info.processes.size());
  for (const auto& [tag, part] : info.processes) {
    text += fmt::format("{:.7e} {:.7e} {:.7e} {}\n", part.value, part.error,
                        request.weighted ? info.maximum_weight : info.mean_weight_size, tag);
  }
  return text + fmt::format("<generator name='femto' version='{}'></generator>\n</init>\n", version());
}

}  // namespace

std::string lhe_header(const RunInfo& info, const EventRequest& request) {
  GeneratorConfig config = info.config;
  config.run.events = static_cast<std::int64_t>(request.events);
  config.run.seed = static_cast<std::int64_t>(storable_seed(request.seed));
  std::string text = fmt::format(
      "<LesHouchesEvents version=\"3.0\">\n<header>\n<MGVersion>\n{}\n</MGVersion>\n", madgraph_version);
  text += verbatim_block("MG5ProcCard", process_card(config));
  // Pythia's matching would skip a CDATA section.
  text += fmt::format("<MGRunCard>\n{}</MGRunCard>\n", escaped(madgraph_run_card(config.run, info.beams)));
  text += fmt::format("<slha>\n{}</slha>\n", escaped(config.parameters.card()));
  text += fmt::format(
      "<MGGenerationInfo>\n#  Number of Events        :       {}\n#  Integrated weight (pb)  :       {:.7e}\n"
      "</MGGenerationInfo>\n",
      request.events, info.cross_section.value);
  if (!config.madspin.decays.empty()) text += verbatim_block("madspin", madspin_card(config.madspin));
  text += own_blocks(info, config, request) + weight_definitions(info.variations);
  return text + "</header>\n" + init_block(info, request);
}

}  // namespace femto::generate
