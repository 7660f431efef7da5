#pragma once

#include "femto/compute/constants.hpp"
#include "femto/generate/amplitude/kernels/amplitude.hpp"
#include "femto/generate/amplitude/program.hpp"
#include "femto/generate/precision.hpp"

namespace femto::generate {

/// A program's tables on a device. Any queue of that device may run it.
class DeviceProgram {
 public:
  DeviceProgram(compute::Queue& queue, const Program& program, Precision precision = Precision::full);

  /// Whether one thread takes a point through the whole program, or many share it. The second has no
  /// outcomes.
  enum class Schedule { automatic, by_points, by_steps };

  /// See `RunProgram`.
  void run(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
           Span<double> result, double fixed_alpha_s = 0, Schedule schedule = Schedule::automatic) const;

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
  void run_by_points(compute::Queue& queue, const RunProgram& whole) const;
  void run_by_steps(compute::Queue& queue, const RunProgram& whole) const;

  compute::Constants tables_;
  ProgramView view_;
  double operations_;
  std::vector<Span<const std::uint32_t>> levels_;
};

}  // namespace femto::generate
