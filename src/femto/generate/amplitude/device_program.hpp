#pragma once

#include <optional>

#include "femto/generate/amplitude/group_schedule.hpp"
#include "femto/generate/precision.hpp"

namespace femto::generate {

/// A program's tables on a device. Any queue of that device may run it.
class DeviceProgram {
 public:
  /// Whether one thread takes a point through the whole program, or a group of threads shares it. A CPU
  /// always does the first.
  enum class Schedule { automatic, by_points, by_groups };

  DeviceProgram(compute::Queue& queue, const Program& program, Precision precision = Precision::full,
                Schedule schedule = Schedule::automatic);

  /// See `RunProgram`.
  void run(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
           Span<double> result, double fixed_alpha_s = 0) const;

  /// For a program that draws helicities, at alpha_s = 1: both the outcome and |M|^2.
  void draw_and_sum(compute::Queue& queue, Columns<const double> momenta, Span<double> outcome,
                    Span<double> squared) const;

  /// See `SpinAmplitudes`, which has `colours()` amplitudes for each open setting.
  void spin_amplitudes(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
                       Span<const SpinSetting> settings, Span<double> closed,
                       Columns<double> amplitudes) const;
  std::size_t colours() const { return Panel::rows * view_.panels.size(); }

  double operations() const { return operations_; }
  std::size_t table_bytes() const { return tables_.bytes(); }

 private:
  void launch(compute::Queue& queue, RunProgram whole) const;

  compute::Constants tables_;
  ProgramView view_;
  double operations_;
  std::optional<GroupSchedule> groups_;
};

}  // namespace femto::generate
