#include "femto/generate/sampling/integrand.hpp"

#include <cmath>
#include <map>

#include "femto/compute/algorithms.hpp"
#include "femto/core/error.hpp"
#include "femto/generate/phase_space/uniforms.hpp"
#include "femto/generate/sampling/event_record.hpp"

namespace femto::generate {

namespace {

using compute::Queue;

/// Columns brought to the host in one copy.
class HostColumns {
 public:
  HostColumns(Queue& queue, Columns<const double> columns)
      : stride_(columns.stride()),
        values_(queue.download(
            Span<const double>(columns.address(), (columns.count() - 1) * stride_ + columns.rows()))) {}
  double operator()(std::size_t column, std::size_t row) const { return values_[column * stride_ + row]; }

 private:
  std::size_t stride_;
  std::vector<double> values_;
};

}  // namespace

Environments::Environments(Queue& queue, const Problem& problem) {
  const auto coupling_of = [&](const PdfGrid& grid) {
    return problem.config.run.flag("alphas_two_loop") ? CouplingTable::two_loop(grid.alpha_s_at_mz)
                                                      : grid.alpha_s;
  };
  const CouplingTable own_table =
      problem.pdf ? coupling_of(*problem.pdf) : CouplingTable::two_loop(problem.config.parameters.alpha_s);
  const Choice own{problem.pdf ? std::make_shared<const Pdf>(queue, *problem.pdf) : nullptr,
                   std::make_shared<const StrongCoupling>(queue, own_table), problem.scales};
  choices.push_back(own);
  for (const Variation& variation : problem.variations) {
    Choice& choice = choices.emplace_back(own);
    for (int i = 0; i < ScaleChoice::count; ++i) {
      const double factor = i == 0 ? variation.renormalisation_factor : variation.factorisation_factor;
      choice.scales.fixed[i] *= factor;
      choice.scales.factor[i] *= factor;
    }
    if (variation.pdf.empty()) continue;
    const PdfSet set(variation.pdf);
    const PdfGrid grid = set.read(set.chosen_member());
    choice.pdf = std::make_shared<const Pdf>(queue, grid);
    if (coupling_of(grid) != own_table)
      choice.coupling = std::make_shared<const StrongCoupling>(queue, coupling_of(grid));
  }
}

Integrand::Integrand(Queue& queue, const Problem& problem, const SubprocessGroup& group,
                     const Environments& environments)
    : problem_(problem),
      group_(group),
      environments_(environments),
      cuts_(tables_.add(queue, group.cuts.list())),
      terms_(tables_.add(queue, group.terms)),
      poles_(tables_.add(queue, group.poles)),
      amplitude_(queue, program_for(Outcome::none), problem.config.precision) {}

Program Integrand::program_for(Outcome outcome) const {
  const RunCard& card = problem_.config.run;
  try {
    return compile(group_.diagrams, problem_.model,
                   {.outcome = outcome,
                    .spacelike_widths = !card.flag("zerowidth_tchannel"),
                    .veto_widths = card.number("bwcutoff")});
  } catch (const InputError& error) {
    throw InputError("subprocess '" + group_.name + "': " + error.what());
  }
}

compute::Buffer<std::uint32_t> Integrand::apply_cuts(Queue& queue, Columns<const double> momenta) const {
  const auto passes = queue.allocate<std::uint32_t>(momenta.rows());
  queue.launch(momenta.rows(), ApplyCuts{cuts_, momenta, passes});
  return compute::compact(queue, passes);
}

compute::Table<Kinematics> Integrand::kinematics(Queue& queue, Columns<const double> momenta,
                                                 std::size_t environment) const {
  const Environments::Choice& choice = environments_.choices[environment];
  const auto& flavours = group_.pdf_flavours;
  compute::Table<Kinematics> table(queue, momenta.rows(),
                                   {.centred = Columns<double>::of(4 * group_.diagrams.legs.size()),
                                    .fractions = Columns<double>::of(2),
                                    .scales = Columns<double>::of(ScaleChoice::count),
                                    .first_pdfs = Columns<double>::of(flavours[0].size()),
                                    .second_pdfs = Columns<double>::of(flavours[1].size())});
  queue.launch(momenta.rows(), FindKinematics{group_.collision, choice.scales, momenta, *table});
  (*choice.coupling)(queue, table->scales[0], table->alpha_s);
  for (int side = 0; side < 2; ++side) {
    if (flavours[side].empty()) continue;
    (*choice.pdf)(queue, flavours[side], table->fractions[side], table->scales[1 + side],
                  side == 0 ? table->first_pdfs : table->second_pdfs);
  }
  return table;
}

void Integrand::square_amplitude(Queue& queue, const Kinematics& kinematics, Span<double> squared) const {
  amplitude_.run(queue, kinematics.centred, kinematics.alpha_s, squared);
}

void Integrand::weigh(Queue& queue, const Kinematics& kinematics, double probability, bool find_poles,
                      const Weights& weights) const {
  queue.launch(weights.weight.size(),
               Weigh{terms_, find_poles ? poles_ : Span<const Pole>{}, probability, kinematics, weights});
}

const Outcomes& Integrand::draw(Queue& queue, Outcome outcome, const Kinematics& kinematics,
                                Span<double> uniform) const {
  Drawing& drawing = outcome == Outcome::helicity ? helicity_ : flow_;
  std::call_once(drawing.compiled, [&] {
    Program program = program_for(outcome);
    if (program.layout.outcomes > 1) drawing.program.emplace(queue, program);
    drawing.outcomes = std::move(program.outcomes);
  });
  if (drawing.program) {
    drawing.program->run(queue, kinematics.centred, kinematics.alpha_s, uniform);
  } else {
    queue.zero(uniform);
  }
  return drawing.outcomes;
}

void Integrand::weigh_variations(Queue& queue, Columns<const double> accepted, Span<const double> term,
                                 Columns<double> out) const {
  // |M|^2 changes only with alpha_s, which most variations share with another.
  const auto coupling_key = [&](std::size_t i) {
    const Environments::Choice& choice = environments_.choices[i];
    return std::pair(choice.coupling.get(), choice.scales.fixed[0] + choice.scales.factor[0]);
  };
  std::map<decltype(coupling_key(0)), compute::Buffer<double>> squared;
  for (std::size_t i = 1; i < environments_.choices.size(); ++i) {
    const auto varied = kinematics(queue, accepted, i);
    Span<const double> amplitude = accepted[accepted.count() - 2];
    if (coupling_key(i) != coupling_key(0)) {
      compute::Buffer<double>& known = squared[coupling_key(i)];
      if (known.size() == 0)
        square_amplitude(queue, *varied, known = queue.allocate<double>(accepted.rows()));
      amplitude = known;
    }
    queue.launch(accepted.rows(), WeighChosenFlavours{terms_, *varied, term, amplitude, out[i - 1]});
  }
}

std::vector<Event> Integrand::make_events(Queue& queue, Columns<const double> accepted,
                                          const PointKeys& keys) const {
  constexpr std::uint32_t first_draw = 100;  // past those of the phase space
  const std::size_t rows = accepted.rows();
  const auto point = kinematics(queue, accepted);
  const auto drawn = draw_uniforms(queue, keys, rows, first_draw, 4);
  const Span<double> term = drawn[0], helicity = drawn[1],
                     flow = drawn[2];  // the fourth may mirror the helicities
  queue.launch(rows, ChooseFlavours{terms_, *point, term});
  const Outcomes& helicities = draw(queue, Outcome::helicity, *point, helicity);
  const Outcomes& flows = draw(queue, Outcome::flow, *point, flow);
  const compute::Matrix<double> parts(queue, rows, environments_.choices.size());
  queue.launch(rows, WeighChosenFlavours{terms_, *point, term, accepted[accepted.count() - 2], parts[0]});
  weigh_variations(queue, accepted, term, parts.view().slice_columns(1, problem_.variations.size()));

  const HostColumns values(queue, accepted), choices(queue, drawn), scales(queue, point->scales),
      part(queue, parts);
  const std::vector<double> alpha_s = queue.download(point->alpha_s);
  const double bw_cutoff = problem_.config.run.number("bwcutoff");
  std::vector<Event> events(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    PartonLevel partons{group_.members[static_cast<std::size_t>(choices(0, row))],
                        helicities.helicities[static_cast<std::size_t>(choices(1, row))],
                        flows.flows[static_cast<std::size_t>(choices(2, row))]};
    for (std::size_t leg = 0; leg < partons.flavours.legs.size(); ++leg) {
      partons.momenta[leg] = {values(4 * leg, row), values(4 * leg + 1, row), values(4 * leg + 2, row),
                              values(4 * leg + 3, row)};
      if (helicities.mirrored && choices(3, row) < 0.5)
        partons.helicities[leg] = static_cast<std::int8_t>(-partons.helicities[leg]);
    }
    Event& event = events[row];
    event = {.process = problem_.tags[group_.process],
             .weight = std::copysign(values(accepted.count() - 1, row), part(0, row)),
             .scale = std::max(scales(1, row), scales(2, row)),
             .alpha = problem_.model.alpha,
             .alpha_s = alpha_s[row],
             .particles = event_record(partons, problem_.model, bw_cutoff)};
    for (std::size_t i = 1; i < parts.view().count(); ++i)
      event.variation_weights.push_back(event.weight * part(i, row) / part(0, row));
  }
  return events;
}

}  // namespace femto::generate
