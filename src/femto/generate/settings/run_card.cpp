#include "femto/generate/settings/run_card.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

enum class Kind {
  number,
  positive,
  whole,
  flag,
  word,
  list,
  by_pdg,
  fixed,  ///< would change the physics in a way that femto cannot, so only the default is accepted
  hint,   ///< changes no physics, or only together with a fixed setting
};

struct Setting {
  Kind kind;
  std::string initial;
  std::vector<double> allowed = {};
};

const std::map<std::string, Setting>& settings() {
  static const auto table = [] {
    std::map<std::string, Setting> all;
    const auto add = [&](Kind kind, const char* initial, const char* names,
                         const std::vector<double>& allowed = {}) {
      for (const std::string_view name : split(names)) all[std::string(name)] = {kind, initial, allowed};
    };
    using enum Kind;
    add(whole, "10000", "nevents");
    add(whole, "0", "iseed");
    add(number, "1", "lpp1 lpp2", {-1, 0, 1});
    add(positive, "6500", "ebeam1 ebeam2");
    add(word, "nn23lo1", "pdlabel pdlabel1 pdlabel2");
    add(word, "230000", "lhaid");
    add(flag, "False",
        "fixed_ren_scale fixed_fac_scale fixed_fac_scale1 fixed_fac_scale2 alphas_two_loop cut_decays "
        "use_syst gridpack");
    add(positive, "91.188", "scale dsqrt_q2fact1 dsqrt_q2fact2");
    add(number, "3", "dynamical_scale_choice", {-1, 1, 2, 3, 4});
    add(positive, "1", "scalefact xn epsgamma");
    add(word, "average", "event_norm");
    add(word, "['--mur=0.5,1,2', '--muf=0.5,1,2', '--pdf=errorset']", "systematics_arguments");
    add(positive, "15", "bwcutoff");
    add(flag, "True", "isoem zerowidth_tchannel");
    add(number, "4", "maxjetflavor", {0, 1, 2, 3, 4, 5, 6});

    add(number, "20", "ptj");
    add(number, "10", "pta ptl");
    add(number, "5", "etaj");
    add(number, "2.5", "etaa etal");
    add(number, "0.4", "drjj drll draa draj drjl dral");
    add(positive, "0.4", "r0gamma dparameter");
    add(number, "0", "cutuse", {0, 1});
    add(number, "0",
        "dsqrt_shat ptb misset ej eb ea el etajmin etabmin etaamin etalmin drbb drbj drab drbl mmjj mmbb "
        "mmaa mmll mmnl "
        "ptllmin ptheavy xptj xptb xpta xptl ptj1min ptj2min ptj3min ptj4min ptl1min ptl2min ptl3min ptl4min "
        "htjmin ihtmin "
        "ht2min ht3min ht4min ptgmin xetamin deltaeta");
    add(number, "-1",
        "dsqrt_shatmax ptjmax ptbmax ptamax ptlmax missetmax ejmax ebmax eamax elmax etab drjjmax drbbmax "
        "drllmax draamax "
        "drbjmax drajmax drjlmax drabmax drblmax dralmax mmjjmax mmbbmax mmaamax mmllmax mmnlmax ptllmax "
        "ptj1max ptj2max "
        "ptj3max ptj4max ptl1max ptl2max ptl3max ptl4max htjmax ihtmax ht2max ht3max ht4max ktdurham");
    add(by_pdg, "{}", "pt_min_pdg pt_max_pdg e_min_pdg e_max_pdg eta_min_pdg eta_max_pdg mxx_min_pdg");
    add(by_pdg, "{'default': False}", "mxx_only_part_antipart");
    add(list, "21, 1, 2, 3, 4, 5, 6", "pdgs_for_merging_cut");

    add(fixed, "0", "ickkw xqcut polbeam1 polbeam2 nb_neutron1 nb_neutron2");
    add(fixed, "1", "nb_proton1 nb_proton2");
    add(fixed, "-1", "ptlund time_of_flight mass_ion1 mass_ion2");
    add(fixed, "", "custom_fcts");
    add(fixed, "None", "bias_module");
    add(fixed, "False", "boost_event");
    add(fixed, "1, 2", "me_frame");
    add(hint, "tag_1", "run_tag");
    add(hint, "0", "nhel hard_survey");
    add(hint, "1", "sde_strategy alpsfact ktscheme highestmult");
    add(hint, "systematics", "systematics_program");
    add(hint, "3.0", "lhe_version");
    add(hint, "True", "auto_ptj_mjj clusinfo pdfwgt");
    add(hint, "False", "chcluster");
    add(hint, "5", "asrwgtflavor");
    add(hint, "{}", "bias_parameters");
    add(hint, "",
        "python_seed tmin_for_channel survey_splitting survey_nchannel_per_job refine_evt_by_job "
        "job_strategy small_width_treatment "
        "hel_recycling hel_filtering hel_splitamp hel_zeroamp global_flag aloha_flag matrix_flag vector_size "
        "wavefunction_size nb_warp "
        "second_refine_treshold gridrun mc_grouped_subproc fixed_couplings floating_type cudacpp_backend "
        "sys_scalefact sys_alpsfact "
        "sys_matchscale sys_pdf sys_scalecorrelation keep_log limhel ptonium etaonium");
    return all;
  }();
  return table;
}

constexpr std::string_view list_punctuation = " \t,:[]{}()'\"";

std::optional<double> number_or_flag(std::string_view word) {
  if (const auto number = parse_number(word)) return number;
  const auto flag = parse_boolean(word);
  return flag ? std::optional<double>(*flag) : std::nullopt;
}

bool same_value(std::string_view first, std::string_view second) {
  return std::ranges::equal(split(first, list_punctuation), split(second, list_punctuation),
                            [](std::string_view a, std::string_view b) {
                              return to_lower(a) == to_lower(b) ||
                                     (number_or_flag(a) && number_or_flag(a) == number_or_flag(b));
                            });
}

// What is wrong with the value, if anything.
std::string objection(const std::string& name, const Setting& setting, std::string_view value) {
  const std::optional<double> number = parse_number(value);
  const auto words = split(value, list_punctuation);
  switch (setting.kind) {
    case Kind::number:
      if (!number || std::abs(*number) > 1e12) return "it needs a number, of at most 1e12";
      if (!setting.allowed.empty() && std::ranges::count(setting.allowed, *number) == 0) {
        std::string allowed;
        for (const double choice : setting.allowed) allowed += fmt::format(" {}", choice);
        return "femto can honour only" + allowed;
      }
      return "";
    case Kind::positive:
      return number > 0 && number <= 1e12 ? "" : "it needs a positive number, of at most 1e12";
    case Kind::whole:
      return parse_integer(value) >= 0 ? "" : "it needs a whole number from 0 up";
    case Kind::flag:
      return parse_boolean(value) ? "" : "it needs True or False";
    case Kind::list:
      return std::ranges::all_of(words, [](std::string_view word) { return parse_number(word).has_value(); })
                 ? ""
                 : "it needs a list of numbers";
    case Kind::by_pdg:
      for (std::size_t i = 0; i < words.size(); i += 2) {
        if ((words[i] != "default" && !parse_integer(words[i])) || i + 1 == words.size() ||
            !number_or_flag(words[i + 1])) {
          return "it needs the form {6: 100, 25: 50}";
        }
      }
      return "";
    case Kind::fixed:
      return same_value(value, setting.initial) || (name == "xqcut" && number < 0)
                 ? ""
                 : fmt::format("femto cannot honour that, and it would change the physics; use {}",
                               quote(setting.initial));
    default:
      if (name == "event_norm" && !same_value(value, "average") && !same_value(value, "sum") &&
          !same_value(value, "unity")) {
        return "it needs average, sum or unity";
      }
      return value.find_first_of("\n\r") == std::string_view::npos ? "" : "it must be one line";
  }
}

bool is_for_one_beam(const std::string& name) {
  return (name.starts_with("pdlabel") || name.starts_with("fixed_fac_scale")) &&
         std::isdigit(name.back()) != 0;
}

std::string_view unquoted(std::string_view value) {
  const bool quoted =
      value.size() > 1 && (value.front() == '\'' || value.front() == '"') && value.back() == value.front();
  return quoted ? value.substr(1, value.size() - 2) : value;
}

}  // namespace

bool RunCard::set(std::string_view name, std::string_view value, Progress& progress) {
  const auto found = settings().find(to_lower(name));
  if (found == settings().end()) return false;
  const auto& [key, setting] = *found;
  value = unquoted(trim(value));
  if (to_lower(value) == "default") value = setting.initial;
  if (const std::string cause = objection(key, setting, value); !cause.empty()) {
    throw InputError(fmt::format("{} = {}: {}", key, quote(value), cause));
  }
  if (setting.kind == Kind::hint && !same_value(value, setting.initial))
    progress.note(fmt::format("{} has no effect in femto", key));
  if (key == "dynamical_scale_choice" && parse_number(value) == -1) {
    progress.warn(
        "dynamical_scale_choice = -1 (MadGraph's clustering) is not available; H_T/2 is used where the scale "
        "is dynamical");
    value = setting.initial;
  }
  if (key == "pdlabel" || key == "fixed_fac_scale") given_.erase(key + "1"), given_.erase(key + "2");
  if (setting.kind != Kind::hint && setting.kind != Kind::fixed)
    given_[key] = setting.kind == Kind::whole ? std::to_string(*parse_integer(value)) : value;
  return true;
}

void RunCard::remove_cuts() {
  for (const auto& [name, setting] : settings()) {
    if (setting.kind != Kind::by_pdg && (setting.kind != Kind::number || !setting.allowed.empty())) continue;
    given_.erase(name);
    if (parse_number(setting.initial) > 0) given_[name] = name.starts_with("eta") ? "-1" : "0";
  }
}

std::vector<std::string> RunCard::names() {
  std::vector<std::string> all;
  for (const auto& [name, setting] : settings()) all.push_back(name);
  return all;
}

void RunCard::read(const std::filesystem::path& file, Progress& progress) {
  io::TextFile text = io::TextFile::read(file);
  std::map<std::string, std::string> seen;
  while (text.next()) {
    const std::string_view line = trim(strip_comment(text.line(), "#!"));
    if (line.empty()) continue;
    if (line.starts_with('<'))
      text.fail("this is an event file or a banner; save the run card inside it as a file of its own");
    const std::size_t equals = line.rfind('=');
    if (equals == std::string_view::npos) text.fail("expected 'value = name', not " + quote(line));
    std::string_view value = trim(line.substr(0, equals));
    std::string_view name = trim(line.substr(equals + 1));
    if (!settings().contains(to_lower(name)) && settings().contains(to_lower(value))) std::swap(name, value);
    const auto [earlier, is_new] = seen.try_emplace(to_lower(name), value);
    if (!is_new && !same_value(earlier->second, value)) text.fail(quote(name) + " already has another value");
    try {
      if (!set(name, value, progress))
        throw InputError("unknown setting " + quote(name) + suggest(name, names()));
    } catch (const InputError& error) {
      text.fail(error.what());
    }
  }
  // Within one card the order of the lines means nothing, and a beam's own setting wins.
  for (const auto& [name, value] : seen) {
    if (is_for_one_beam(name)) set(name, value);
  }
  if (seen.empty()) throw InputError(text.name() + " holds no settings");
}

std::string RunCard::text() const {
  std::string lines;
  for (const auto& [name, setting] : settings()) {
    if (setting.kind == Kind::hint || (is_for_one_beam(name) && !is_given(name))) continue;
    lines += fmt::format("{} = {}\n", word(name), name);
  }
  return lines;
}

const std::string& RunCard::word(const std::string& name) const {
  const auto found = given_.find(name);
  return found != given_.end() ? found->second : settings().at(name).initial;
}

double RunCard::number(const std::string& name) const { return parse_number(word(name)).value(); }

bool RunCard::flag(const std::string& name) const { return parse_boolean(word(name)).value(); }

std::vector<double> RunCard::numbers(const std::string& name) const {
  std::vector<double> all;
  for (const std::string_view item : split(word(name), list_punctuation))
    all.push_back(parse_number(item).value());
  return all;
}

double RunCard::entry(const std::string& name, int pdg, double fallback) const {
  const auto words = split(word(name), list_punctuation);
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const double value = number_or_flag(words[i + 1]).value();
    if (words[i] == "default") fallback = value;
    if (std::abs(parse_integer(words[i]).value_or(0)) == std::abs(pdg)) return value;
  }
  return fallback;
}

}  // namespace femto::generate
