#pragma once

#include "femto/compute/constants.hpp"
#include "femto/generate/amplitude/kernels/group_program.hpp"
#include "femto/generate/amplitude/program.hpp"

namespace femto::generate {

/// A program's tables as `RunProgramInGroups` takes them.
struct GroupSchedule {
  /// `view` has the program on the device. `tables` gets those that differ from it.
  GroupSchedule(compute::Queue& queue, compute::Constants& tables, const Program& original,
                const ProgramView& view);

  ProgramView program;
  GroupPlan plan{};
};

}  // namespace femto::generate
