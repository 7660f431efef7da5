#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/core/version.hpp"
#include "femto/generate/output/event_format.hpp"

namespace femto::generate {
namespace {

std::string escaped(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool plain = c == '\n' || (c >= ' ' && c <= '~');
    safe += c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '&' ? "&amp;" : std::string(1, plain ? c : '?');
  }
  return safe;
}

/// Builds lines of numbers; general formatting would take longer than making the events.
class TextLine {
 public:
  TextLine& whole(int value, int width) {
    char digits[12];
    const auto size = static_cast<int>(std::to_chars(digits, digits + sizeof digits, value).ptr - digits);
    end_ = std::copy_n(digits, size, std::fill_n(end_, std::max(width - size, 1), ' '));
    return *this;
  }
  TextLine& real(double value, int decimals, bool with_sign = false) {
    *end_++ = ' ';
    if (with_sign && !std::signbit(value)) *end_++ = '+';
    end_ = std::to_chars(end_, end_ + 32, value, std::chars_format::scientific, decimals).ptr;
    return *this;
  }
  TextLine& text(std::string_view words) {
    end_ = std::ranges::copy(words, end_).out;
    return *this;
  }
  void append_to(std::string& out) { out.append(buffer_, end_); }

 private:
  char buffer_[320];
  char* end_ = buffer_;
};

void append_event(std::string& out, const Event& event) {
  TextLine()
      .text("<event>\n")
      .whole(static_cast<int>(event.particles.size()), 2)
      .whole(event.process, 7)
      .real(event.weight, 7, true)
      .real(event.scale, 8)
      .real(event.alpha, 8)
      .real(event.alpha_s, 8)
      .text("\n")
      .append_to(out);
  for (const EventParticle& particle : event.particles) {
    const Momentum& p = particle.momentum;
    TextLine line;
    line.whole(particle.pdg, 9).whole(particle.status, 3);
    for (const int column : {particle.mothers[0], particle.mothers[1], particle.colour, particle.anticolour})
      line.whole(column, 5);
    for (const double component : {p.x, p.y, p.z}) line.real(component + 0.0, 10, true);
    line.real(p.e, 10)
        .real(particle.mass, 10)
        .text(" 0.")
        .whole(particle.helicity, 3)
        .text(".\n")
        .append_to(out);
  }
  if (!event.variation_weights.empty()) {
    out += "<rwgt>\n";
    for (std::size_t i = 0; i < event.variation_weights.size(); ++i) {
      TextLine()
          .text("<wgt id='")
          .text(std::to_string(i + 1))
          .text("'>")
          .real(event.variation_weights[i], 7, true)
          .text(" </wgt>\n")
          .append_to(out);
    }
    out += "</rwgt>\n";
  }
  out += "</event>\n";
}

std::string weight_definitions(const std::vector<Variation>& variations) {
  std::string text;
  for (std::size_t i = 0; i < variations.size(); ++i) {
    const Variation& v = variations[i];
    if (i == 0 || v.pdf.empty() != variations[i - 1].pdf.empty()) {
      text += i == 0 ? "<initrwgt>\n" : "</weightgroup>\n";
      text += v.pdf.empty() ? "<weightgroup name=\"Central scale variation\" combine=\"envelope\">\n"
                            : "<weightgroup name=\"PDF variation\">\n";
    }
    text += fmt::format(
        "<weight id=\"{0}\" MUR=\"{1}\" MUF=\"{2}\" PDF=\"{3}\"> MUR={1} MUF={2} PDF={3} </weight>\n", i + 1,
        v.renormalisation_factor, v.factorisation_factor, v.pdf_id);
  }
  return text.empty() ? text : text + "</weightgroup>\n</initrwgt>\n";
}

std::string header_text(const RunInfo& info, const EventRequest& request) {
  GeneratorConfig config = info.config;
  config.set("nevents", std::to_string(request.events));
  config.set("iseed", std::to_string(request.seed));
  std::string text = "<LesHouchesEvents version=\"3.0\">\n<header>\n<femtoProcesses>\n";
  for (const std::string& process : config.processes) text += escaped(process) + "\n";
  text += fmt::format("</femtoProcesses>\n<femtoRunCard>\n{}</femtoRunCard>\n", escaped(config.run.text()));
  text += fmt::format(
      "<femtoSampling>\n{} = warm_up_seed\n{} = accuracy\n{} = overweight\n{:.7e} = maximum_weight\n"
      "{} = weighted\n{} = precision\n</femtoSampling>\n",
      config.seed, config.accuracy, config.overweight, info.maximum_weight, request.weighted,
      config.precision == Precision::mixed ? "mixed" : "double");
  text += fmt::format("<slha>\n{}</slha>\n{}</header>\n<init>\n", config.parameters.card(),
                      weight_definitions(info.variations));

  // With -4 the weights average to the cross section; with -3 a reader takes it from the lines below.
  const bool averages = to_lower(config.run.word("event_norm")) == "average";
  const auto& [first, second] = info.beams;
  text += fmt::format("{} {} {:.8e} {:.8e} 0 0 {} {} {} {}\n", first.pdg, second.pdg, first.energy,
                      second.energy, first.pdf_id, second.pdf_id, averages ? -4 : -3, info.processes.size());
  for (const auto& [tag, part] : info.processes) {
    text += fmt::format("{:.7e} {:.7e} {:.7e} {}\n", part.value, part.error,
                        request.weighted ? info.maximum_weight : info.mean_weight_size, tag);
  }
  return text + fmt::format("<generator name='femto' version='{}'></generator>\n</init>\n", version());
}

class LheFormat final : public EventFormat {
 public:
  std::string header(const RunInfo& info, const EventRequest& request) override {
    return header_text(info, request);
  }
  std::string events(std::span<const Event> events, std::uint64_t /*events_before*/) const override {
    std::string text;
    for (const Event& event : events) append_event(text, event);
    return text;
  }
  std::string footer() const override { return "</LesHouchesEvents>\n"; }
};

}  // namespace

std::unique_ptr<EventFormat> lhe_format() { return std::make_unique<LheFormat>(); }

}  // namespace femto::generate
