#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "femto/generate/output/event_format.hpp"
#include "femto/generate/output/lhe_header.hpp"

namespace femto::generate {
namespace {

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
  char buffer_[512];  // the longest line has eight steps of a beam
  char* end_ = buffer_;
};

// Readers go by position, so every outgoing particle has its attribute, in order.
void append_matching_scales(std::string& out, const Event& event) {
  if (std::ranges::none_of(event.particles, [](const EventParticle& p) { return p.matching_scale > 0; }))
    return;
  out += "<scales";
  for (int line = 1; const EventParticle& particle : event.particles) {
    if (particle.status == 1)
      fmt::format_to(std::back_inserter(out), " pt_clust_{}=\"{:.5f}\"", line, particle.matching_scale);
    ++line;
  }
  out += "></scales>\n";
}

void append_scale_record(std::string& out, const ScaleRecord& record) {
  TextLine line;
  line.text("<mgrwt>\n<rscale>").whole(record.strong_power, 3).real(record.renormalisation_scale, 8);
  line.text("</rscale>\n<asrwt>").whole(static_cast<int>(record.emission_scales.size()), 3);
  for (const double scale : record.emission_scales) line.real(scale, 8);
  line.text("</asrwt>\n").append_to(out);
  for (const auto* factors : {&record.first_beam, &record.second_beam}) {
    TextLine beam;
    beam.text(factors == &record.first_beam ? "<pdfrwt beam=\"1\">" : "<pdfrwt beam=\"2\">");
    beam.whole(static_cast<int>(factors->size()), 3);
    for (const ScaleRecord::PdfFactor& factor : *factors) beam.whole(factor.pdg, 4);
    for (const ScaleRecord::PdfFactor& factor : *factors) beam.real(factor.x, 8);
    for (const ScaleRecord::PdfFactor& factor : *factors) beam.real(factor.scale, 8);
    beam.text("</pdfrwt>\n").append_to(out);
  }
  TextLine().text("<totfact>").real(record.product, 8).text("</totfact>\n</mgrwt>\n").append_to(out);
}

/// `weight_tags` has the opening tag of each further weight.
void append_event(std::string& out, const Event& event, const std::vector<std::string>& weight_tags) {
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
    line.real(p.e, 10).real(particle.mass, 10);
    particle.lifetime > 0 ? line.real(particle.lifetime, 4) : line.text(" 0.");
    line.whole(particle.helicity, 3).text(".\n").append_to(out);
  }
  append_matching_scales(out, event);
  if (event.scales.renormalisation_scale > 0) append_scale_record(out, event.scales);
  if (!event.variation_weights.empty()) {
    out += "<rwgt>\n";
    for (std::size_t i = 0; i < event.variation_weights.size(); ++i) {
      out += weight_tags[i];
      TextLine().real(event.variation_weights[i], 7, true).text(" </wgt>\n").append_to(out);
    }
    out += "</rwgt>\n";
  }
  out += "</event>\n";
}

class LheFormat final : public EventFormat {
 public:
  std::string header(const RunInfo& info, const EventRequest& request) override {
    weight_tags_.clear();
    for (const Variation& variation : info.variations)
      weight_tags_.push_back(fmt::format("<wgt id='{}'>", variation.point.empty()
                                                              ? std::to_string(weight_tags_.size() + 1)
                                                              : variation.point));
    return lhe_header(info, request);
  }
  std::string events(std::span<const Event> events, std::uint64_t /*events_before*/) const override {
    std::string text;
    for (const Event& event : events) append_event(text, event, weight_tags_);
    return text;
  }
  std::string footer() const override { return "</LesHouchesEvents>\n"; }

 private:
  std::vector<std::string> weight_tags_;
};

}  // namespace

std::unique_ptr<EventFormat> lhe_format() { return std::make_unique<LheFormat>(); }

}  // namespace femto::generate
