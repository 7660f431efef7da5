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

  /// See `RunProgram`.
  void run(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
           Span<double> result, double fixed_alpha_s = 0) const;

  double operations() const { return operations_; }
  std::size_t table_bytes() const { return tables_.bytes(); }

 private:
  compute::Constants tables_;
  ProgramView view_;
  double operations_;
};

}  // namespace femto::generate
