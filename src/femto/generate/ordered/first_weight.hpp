#pragma once

#include <optional>

#include "femto/generate/integrand/stage.hpp"
#include "femto/generate/ordered/kernels/ordered_weights.hpp"
#include "femto/generate/ordered/ring_plan.hpp"

namespace femto::generate {

/// The integrand of all of a plan's classes at leading colour, with a guess in place of any clustering, as a
/// list of stages. Its points bring `Column::momenta` on the ring's legs, and `Column::flow_class`. It gives
/// the size of the integrand as `Column::value`, and the class's part of |M|^2, but for its colour factor, as
/// `Column::bare_squared`.
class FirstWeight {
 public:
  FirstWeight(compute::Queue& queue, const Problem& problem, const RingPlan& plan,
              std::span<const QcdInputs> inputs);
  FirstWeight(const FirstWeight&) = delete;
  FirstWeight& operator=(const FirstWeight&) = delete;

  bool provide(Points& points, Column wanted) const { return generate::provide(stages_, points, wanted); }

  /// What sets a class apart from others with its amplitude: its factors, and its PDFs at a typical point.
  const std::vector<double>& class_sizes() const { return class_sizes_; }

 private:
  void add_classes(compute::Queue& queue);
  Stage scales_stage() const;
  Stage amplitude_stage() const;
  Stage value_stage() const;

  const RingPlan& plan_;
  SubprocessGroup joint_;  // the first group, with the PDFs of all
  GroupOnDevice on_;
  std::vector<DeviceProgram> programs_;
  Span<const ClassRow> classes_;
  Span<const RingJoints> rings_;
  Span<const FlavourTerm> terms_;
  std::vector<double> class_sizes_;
  std::vector<Stage> stages_;
};

}  // namespace femto::generate
