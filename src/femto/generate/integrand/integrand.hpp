#pragma once

#include <vector>

#include "femto/generate/integrand/hard_event.hpp"
#include "femto/generate/integrand/stage.hpp"

namespace femto::generate {

/// The integrand of a subprocess group, as a list of stages on a device. Several threads may use it at once,
/// each with its own points.
class Integrand {
 public:
  Integrand(compute::Queue& queue, const Problem& problem, const SubprocessGroup& group,
            std::span<const QcdInputs> inputs);
  Integrand(const Integrand&) = delete;
  Integrand& operator=(const Integrand&) = delete;

  /// Runs the stage that gives the column, after those that it needs. None runs whose columns are there
  /// already, and none once no point is left. Returns whether any is.
  bool provide(Points& points, Column wanted) const;

  /// Finishes accepted points, which have `Column::weight`, and brings them to the host as events whose
  /// weight is their signed magnitude.
  std::vector<HardEvent> make_events(Points& points) const;

  const GroupOnDevice& on_device() const { return on_; }
  /// Of one point's amplitudes.
  double operations() const;
  std::size_t table_bytes() const;

 private:
  GroupOnDevice on_;
  std::vector<Stage> stages_;
};

}  // namespace femto::generate
