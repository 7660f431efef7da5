// Events as the HepMC3 library's text, laid out as that library lays out a Les Houches event.

#include <algorithm>
#include <sstream>

#include <HepMC3/GenEvent.h>
#include <HepMC3/GenParticle.h>
#include <HepMC3/GenVertex.h>
#include <HepMC3/WriterAscii.h>

#include "femto/core/version.hpp"
#include "femto/generate/output/event_format.hpp"

namespace femto::generate {
namespace {

using namespace HepMC3;

constexpr int beam_status = 4, incoming_status = 21;
constexpr double proton_mass = 0.93827208816;

GenParticlePtr make_particle(const EventParticle& given) {
  const Momentum& p = given.momentum;
  auto particle = std::make_shared<GenParticle>(HepMC3::FourVector(p.x, p.y, p.z, p.e), given.pdg,
                                                given.status < 0 ? incoming_status : given.status);
  particle->set_generated_mass(given.mass);
  return particle;
}

std::string weight_name(const Variation& variation, const std::vector<std::string>& taken) {
  std::ostringstream name;
  if (variation.point.empty()) {
    name << "MUR=" << variation.renormalisation_factor << "_MUF=" << variation.factorisation_factor
         << "_PDF=" << variation.pdf_id;
  } else {
    name << variation.point;
  }
  if (variation.emission_factor != 1) name << "_ALPSFACT=" << variation.emission_factor;
  if (variation.pdf_id <= 0 && !variation.pdf.empty()) name << '_' << variation.pdf;
  // Names must differ, but the run's own member is also among the variations of the scales.
  if (std::ranges::count(taken, name.str()) > 0) name << '_' << taken.size();
  return name.str();
}

class HepMc3Format final : public EventFormat {
 public:
  std::string header(const RunInfo& info, const EventRequest& /*request*/) override {
    info_ = info;
    const std::string text = listing({}, 0);
    header_size_ = text.rfind("HepMC::");
    footer_ = text.substr(header_size_);
    return text.substr(0, header_size_);
  }

  std::string events(std::span<const Event> events, std::uint64_t events_before) const override {
    const std::string text = listing(events, events_before);
    return text.substr(header_size_, text.rfind("HepMC::") - header_size_);
  }

  std::string footer() const override { return footer_; }

 private:
  // The library writes whole files only, so each piece is written as one and then trimmed.
  std::string listing(std::span<const Event> events, std::uint64_t number) const {
    std::vector<std::string> weights = {"Default"};
    for (const Variation& variation : info_.variations) weights.push_back(weight_name(variation, weights));
    const auto run = std::make_shared<GenRunInfo>();
    run->set_weight_names(weights);
    run->tools().push_back({"femto", std::string(version()), "leading-order events"});

    std::ostringstream text;
    WriterAscii writer(text, run);
    writer.set_precision(10);
    for (const Event& event : events) {
      GenEvent record(run, Units::GEV, Units::MM);
      record.set_event_number(static_cast<int>(++number % (1U << 31)));
      add_particles(event, record);
      add_attributes(event, record);
      writer.write_event(record);
    }
    writer.close();
    return text.str();
  }

  void add_particles(const Event& event, GenEvent& record) const {
    std::vector<GenParticlePtr> particles;
    std::vector<GenVertexPtr> vertices, ends(event.particles.size());
    particles.reserve(event.particles.size());
    for (const EventParticle& given : event.particles) particles.push_back(make_particle(given));
    ends[0] = std::make_shared<GenVertex>();
    for (int side = 0; side < 2; ++side) {
      ends[0]->add_particle_in(particles[side]);
      const Beam& beam = info_.beams[side];
      if (!beam.has_pdf) {
        particles[side]->set_status(beam_status);
        continue;
      }
      const double mass = std::abs(beam.pdg) == 2212 ? proton_mass : event.particles[side].mass;
      const double pz = (1 - 2 * side) * std::sqrt((beam.energy - mass) * (beam.energy + mass));
      vertices.push_back(std::make_shared<GenVertex>());
      vertices.back()->add_particle_in(make_particle(
          {.pdg = beam.pdg, .status = beam_status, .momentum = {beam.energy, 0, 0, pz}, .mass = mass}));
      vertices.back()->add_particle_out(particles[side]);
    }
    vertices.push_back(ends[0]);
    for (std::size_t i = 2; i < particles.size(); ++i) {
      const int mother = event.particles[i].mothers[0] - 1;
      if (!ends[mother]) {
        vertices.push_back(ends[mother] = std::make_shared<GenVertex>());
        ends[mother]->add_particle_in(particles[mother]);
        const EventParticle& parent = event.particles[mother];
        const HepMC3::FourVector start = ends[parent.mothers[0] - 1]->data().position;
        if (parent.lifetime > 0 || !start.is_zero())
          ends[mother]->set_position(start + particles[mother]->momentum() * (parent.lifetime / parent.mass));
      }
      ends[mother]->add_particle_out(particles[i]);
    }
    for (const GenVertexPtr& vertex : vertices) record.add_vertex(vertex);

    for (std::size_t i = 0; i < particles.size(); ++i) {
      const auto add = [&](const char* name, int value, int unset) {
        if (value != unset) particles[i]->add_attribute(name, std::make_shared<IntAttribute>(value));
      };
      add("flow1", event.particles[i].colour, 0);
      add("flow2", event.particles[i].anticolour, 0);
      add("helicity", event.particles[i].helicity, EventParticle{}.helicity);
      if (const double lifetime = event.particles[i].lifetime; lifetime > 0)
        particles[i]->add_attribute("lifetime", std::make_shared<DoubleAttribute>(lifetime));
    }
  }

  void add_attributes(const Event& event, GenEvent& record) const {
    record.weights() = {event.weight};
    record.weights().insert(record.weights().end(), event.variation_weights.begin(),
                            event.variation_weights.end());
    record.add_attribute("signal_process_id", std::make_shared<IntAttribute>(event.process));
    record.add_attribute("event_scale", std::make_shared<DoubleAttribute>(event.scale));
    record.add_attribute("alphaQCD", std::make_shared<DoubleAttribute>(event.alpha_s));
    record.add_attribute("alphaQED", std::make_shared<DoubleAttribute>(event.alpha));
    const auto cross_section = std::make_shared<GenCrossSection>();
    cross_section->set_cross_section(info_.cross_section.value, info_.cross_section.error);
    record.set_cross_section(cross_section);

    const auto& [first, second] = info_.beams;
    if (!first.has_pdf && !second.has_pdf) return;
    const auto pdf = std::make_shared<GenPdfInfo>();
    const EventParticle &a = event.particles[0], &b = event.particles[1];
    pdf->set(a.pdg, b.pdg, a.momentum.e / first.energy, b.momentum.e / second.energy, event.scale, 0, 0,
             first.pdf_id, second.pdf_id);
    record.set_pdf_info(pdf);
  }

  RunInfo info_;
  std::size_t header_size_ = 0;
  std::string footer_;
};

}  // namespace
}  // namespace femto::generate

extern "C" __attribute__((visibility("default"))) const void* femto_plugin() {
  using namespace femto::generate;
  static const FormatPlugin plugin{
      []() -> std::unique_ptr<EventFormat> { return std::make_unique<HepMc3Format>(); }};
  return &plugin;
}
