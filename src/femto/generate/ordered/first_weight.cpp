#include "femto/generate/ordered/first_weight.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

#include "femto/compute/algorithms.hpp"

namespace femto::generate {
namespace {

SubprocessGroup with_all_pdfs(const RingPlan& plan) {
  SubprocessGroup joint = plan.first_group();
  for (const RingPlan::Group& each : plan.groups) {
    for (int side = 0; side < 2; ++side) {
      for (const int pdg : each.group->pdf_flavours[side]) {
        if (std::ranges::count(joint.pdf_flavours[side], pdg) == 0) joint.pdf_flavours[side].push_back(pdg);
      }
    }
  }
  return joint;
}

// One for each pair of PDFs, in the columns of `joint`.
std::vector<FlavourTerm> joint_terms(const SubprocessGroup& group, const SubprocessGroup& joint) {
  const auto column = [&](int side, std::uint32_t own) {
    const std::vector<int>& all = joint.pdf_flavours[side];
    return static_cast<std::uint32_t>(std::ranges::find(all, group.pdf_flavours[side][own]) - all.begin());
  };
  std::map<std::pair<std::uint32_t, std::uint32_t>, double> factors;
  for (const FlavourTerm& term : group.terms)
    factors[{column(0, term.first_pdf), column(1, term.second_pdf)}] += term.factor;
  std::vector<FlavourTerm> terms;
  terms.reserve(factors.size());
  for (const auto& [columns, factor] : factors) terms.push_back({factor, columns.first, columns.second});
  return terms;
}

// A flow closes on its own conjugate in one loop for each gluon and quark line, each worth N = 3. Gluons
// alone lose the share 1/N^2 to U(1) gluons that are not there.
double colour_factor(const Flow& flow, int legs) {
  int lines = 0, ends = 0;
  for (int leg = 0; leg < legs; ++leg) {
    lines += flow.next(leg) != Flow::none ? 1 : 0;
    ends += flow.next(leg) != Flow::none && flow.previous(leg) == Flow::none ? 1 : 0;
  }
  return std::pow(3.0, lines) * (ends == 0 ? 8.0 / 9 : 1);
}

RingJoints packed_joints(const std::vector<Joint>& joints) {
  RingJoints ring{};
  for (const Joint& joint : joints) std::ranges::copy(joint, ring.legs[ring.count++]);
  return ring;
}

std::vector<double> typical_pdfs(compute::Queue& queue, const Pdf& pdf, const std::vector<int>& flavours) {
  constexpr double x = 0.05, scale = 100;
  const auto values = queue.allocate<double>(flavours.size());
  pdf(queue, flavours, queue.upload(std::array{x}), queue.upload(std::array{scale}),
      {values.view().address(), flavours.size(), 1, 1});
  return queue.download(values);
}

}  // namespace

FirstWeight::FirstWeight(compute::Queue& queue, const Problem& problem, const RingPlan& plan,
                         std::span<const QcdInputs> inputs)
    : plan_(plan), joint_(with_all_pdfs(plan)), on_(problem, joint_, inputs) {
  for (const RingPlan::OrderedAmplitude& amplitude : plan.amplitudes)
    programs_.emplace_back(queue, amplitude.program);
  add_classes(queue);
  // These come first, and so replace the basic stages that give the same columns.
  stages_ = {amplitude_stage(), value_stage()};
  if (on_.card.needs_clustering()) stages_.push_back(scales_stage());
  add_basic_stages(stages_, queue, on_);
  queue.wait();
}

void FirstWeight::add_classes(compute::Queue& queue) {
  const std::vector<double> first_pdfs = typical_pdfs(queue, *on_.qcd[0].pdf, joint_.pdf_flavours[0]),
                            second_pdfs = typical_pdfs(queue, *on_.qcd[0].pdf, joint_.pdf_flavours[1]);
  std::vector<FlavourTerm> terms;
  std::vector<std::uint32_t> starts = {0};
  std::vector<double> luminosities;
  for (const RingPlan::Group& each : plan_.groups) {
    double& luminosity = luminosities.emplace_back();
    for (const FlavourTerm& term : joint_terms(*each.group, joint_)) {
      constexpr double least_pdf = 1e-3;  // a heavy quark's may start only above the typical scale
      terms.push_back(term);
      luminosity += term.factor * std::max(first_pdfs[term.first_pdf], least_pdf) *
                    std::max(second_pdfs[term.second_pdf], least_pdf);
    }
    starts.push_back(static_cast<std::uint32_t>(terms.size()));
  }
  std::vector<ClassRow> rows;
  std::vector<RingJoints> rings;
  for (const RingPlan::FlowClass& each : plan_.classes) {
    const auto first_ring = static_cast<std::uint32_t>(rings.size());
    std::ranges::transform(each.joints, std::back_inserter(rings), packed_joints);
    ClassRow& row = rows.emplace_back(ClassRow{each.amplitude,
                                               starts[each.group],
                                               starts[each.group + 1],
                                               first_ring,
                                               static_cast<std::uint32_t>(rings.size()),
                                               {},
                                               each.multiplicity * plan_.groups[each.group].crossing.factor,
                                               colour_factor(each.flow, joint_.collision.legs)});
    for (int leg = 0; leg < joint_.collision.legs; ++leg)
      row.sources[leg] = each.sources[each.group_legs[leg]];
    class_sizes_.push_back(row.factor * row.colour_factor * luminosities[each.group] /
                           static_cast<double>(std::max<std::size_t>(each.joints.size(), 1)));
  }
  classes_ = on_.tables.add(queue, rows);
  rings_ = on_.tables.add(queue, rings);
  terms_ = on_.tables.add(queue, terms);
}

Stage FirstWeight::scales_stage() const {
  LegSet jets = 0;
  for (int leg = 2; leg < joint_.collision.legs; ++leg)
    jets |= joint_.collision.masses[leg] == 0 ? single_leg(leg) : 0;
  jets &= ~joint_.singlet->legs;
  return {
      "scales and PDFs",
      {Column::centred, Column::card_scales},
      {Column::scales},
      [this, jets](Points& points) {
        points.queue().launch(
            points.rows(),
            GuessScales{joint_.collision, joint_.singlet->legs, jets, on_.card.scale_factor,
                        on_.card.alpsfact, points[Column::centred], points[Column::card_scales],
                        points.add(Column::scales, ScaleColumn::count),
                        on_.card.ickkw == 1 ? points.add(Column::matching_factor, 1)[0] : Span<double>()});
      }};
}

// The points are sorted by their programs, each of which serves many classes.
Stage FirstWeight::amplitude_stage() const {
  return {"ordered amplitudes",
          {Column::centred, Column::flow_class},
          {Column::bare_squared},
          [this](Points& points) {
            compute::Queue& queue = points.queue();
            const std::size_t rows = points.rows();
            const Span<double> flow_class = points[Column::flow_class][0];
            const auto program = queue.allocate<std::uint32_t>(rows);
            const auto order = compute::iota(queue, rows);
            queue.launch(rows, FindPrograms{classes_, flow_class, program});
            compute::sort_by_key(queue, program.view(), order,
                                 static_cast<int>(std::bit_width(programs_.size() - 1)));
            const std::vector<std::uint32_t> starts =
                queue.download(compute::key_offsets(queue, program, programs_.size()));

            const compute::Matrix<double> crossed(queue, rows, points[Column::centred].count());
            const auto results = queue.allocate<double>(rows);
            queue.launch(rows, CrossMomenta{classes_, flow_class, order, points[Column::centred], crossed});
            queue.side_by_side([&] {
              for (std::size_t i = 0; i < programs_.size(); ++i) {
                const std::size_t count = starts[i + 1] - starts[i];
                if (count > 0)
                  programs_[i].run(queue, crossed.view().slice_rows(starts[i], count), {},
                                   results.view().slice(starts[i], count), 1);
              }
            });
            queue.launch(rows, GatherOrdered{classes_, rings_, points[Column::centred], flow_class, order,
                                             results, points.add(Column::bare_squared, 1)[0]});
          }};
}

Stage FirstWeight::value_stage() const {
  return {"unweighting",
          {Column::first_pdfs, Column::second_pdfs, Column::squared, Column::flux},
          {Column::value},
          [this](Points& points) {
            points.queue().launch(
                points.rows(), MultiplyOrderedParts{
                                   classes_,
                                   points[Column::flow_class][0],
                                   {terms_, points[Column::first_pdfs], points[Column::second_pdfs]},
                                   points[Column::squared][0],
                                   points[Column::flux][0],
                                   on_.card.ickkw == 1 ? points[Column::matching_factor][0] : Span<double>(),
                                   points.add(Column::value, 1)[0]});
          }};
}

}  // namespace femto::generate
