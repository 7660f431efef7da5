#include "femto/generate/integrand/integrand.hpp"

#include <algorithm>
#include <stdexcept>

namespace femto::generate {

GroupOnDevice::GroupOnDevice(compute::Queue& queue, const Problem& whole, const SubprocessGroup& own,
                             std::span<const QcdInputs> inputs)
    : problem(whole),
      group(own),
      card(whole.card()),
      qcd(inputs),
      amplitude(queue, compile_program({}), whole.setup.config.precision),
      helicities([this] { return compile_program({.outcome = Outcome::helicity}); }),
      colour_flows([this] { return compile_program({.outcome = Outcome::flow}); }),
      spins([this] { return compile_program({.outcome = Outcome::helicity, .use_parity = false}); }) {
  for (const std::size_t point : group.basis.chosen()) {
    chosen_points.emplace_back([this, point] {
      return compile_program(keeps_spins() ? ProgramOptions{.outcome = Outcome::helicity, .use_parity = false}
                                           : ProgramOptions(),
                             point);
    });
  }
  if (!card.needs_clustering()) return;
  clustering.emplace(queue, group.diagrams, problem.setup.model, card);
  if (clustering->depends_on_diagram())
    single_diagrams.emplace(queue, compile_program({.outcome = Outcome::diagram}));
}

Program GroupOnDevice::compile_program(ProgramOptions options, std::size_t point) const {
  options.spacelike_widths = !card.zero_width_t_channel;
  options.veto_widths = card.bw_cutoff;
  try {
    if (point > 0)
      return compile(Diagrams(group.subprocess, problem.model_at(point)), problem.model_at(point), options);
    return options.outcome == Outcome::diagram ? compile(clustering->trees(), problem.setup.model, options)
                                               : compile(group.diagrams, problem.setup.model, options);
  } catch (const InputError& error) {
    throw InputError("subprocess '" + group.name + "': " + error.what());
  }
}

Column GroupOnDevice::frame() const {
  const bool is_centred = std::ranges::is_permutation(card.helicity_frame, std::array{1, 2});
  return is_centred || !group.diagrams.is_polarised() ? Column::centred : Column::framed;
}

bool GroupOnDevice::keeps_spins() const {
  return group.open_legs != 0 && problem.setup.config.madspin.mode != DecayConfig::Mode::isotropic;
}

bool GroupOnDevice::reweights_pdfs() const {
  const auto is_coloured = [&](int leg) {
    return problem.setup.model[group.diagrams.legs[leg]].colour != Colour::singlet;
  };
  return card.ickkw == 1 && card.pdf_weight && problem.setup.pdf && is_coloured(0) && is_coloured(1);
}

bool GroupOnDevice::has_cheap_estimate() const {
  constexpr double dear_diagram_operations = 1e4;  // Drell-Yan reaches it at two or three jets
  // The estimate lacks MLM's factors, which can be so large that screening would raise the maximum weight.
  return card.ickkw == 0 && single_diagrams && single_diagrams->operations() > dear_diagram_operations;
}

Integrand::Integrand(compute::Queue& queue, const Problem& problem, const SubprocessGroup& group,
                     std::span<const QcdInputs> inputs)
    : on_(queue, problem, group, inputs) {
  add_basic_stages(stages_, queue, on_);
  add_clustering_stages(stages_, on_);
  add_matching_stages(stages_, queue, on_);
  queue.wait();
}

bool Integrand::provide(Points& points, Column wanted) const {
  if (points.has(wanted) || points.rows() == 0) return points.rows() > 0;
  const auto stage = std::ranges::find_if(
      stages_, [&](const Stage& each) { return std::ranges::count(each.gives, wanted) > 0; });
  if (stage == stages_.end()) throw std::logic_error("no stage of the integrand gives the column");
  for (const Column needed : stage->needs) {
    if (!provide(points, needed)) return false;
  }
  stage->run(points);
  points.clock().lap(stage->name);
  return points.rows() > 0;
}

std::vector<HardEvent> Integrand::make_events(Points& points) const {
  for (const Column column : {Column::member, Column::helicities, Column::colour_flow})
    provide(points, column);
  if (on_.card.use_syst) provide(points, Column::variations);
  if (!on_.chosen_points.empty() && !on_.keeps_spins()) provide(points, Column::chosen_squared);
  return hard_events(on_, points);
}

double Integrand::operations() const {
  return on_.amplitude.operations() + (on_.single_diagrams ? on_.single_diagrams->operations() : 0);
}

std::size_t Integrand::table_bytes() const {
  // It may come to need two more programs, for helicities and colour flows.
  return 3 * on_.amplitude.table_bytes() + (on_.clustering ? on_.clustering->table_bytes() : 0) +
         (on_.single_diagrams ? on_.single_diagrams->table_bytes() : 0);
}

}  // namespace femto::generate
