#pragma once

#include <vector>

#include "femto/compute/device.hpp"
#include "femto/generate/amplitude/program.hpp"
#include "femto/generate/ordered/crossings.hpp"
#include "femto/generate/ordered/kernels/ring.hpp"
#include "femto/generate/ordered/orderings.hpp"

namespace femto::generate {

/// The classes of colour flows of some groups that have one process, and the same masses and cuts. Their
/// points are made on the legs of the first group, called the ring's legs.
struct RingPlan {
  struct Group {
    const SubprocessGroup* group;
    Crossings::Member crossing;
    LegMap identical;  ///< see `identical_legs`
  };

  /// One flow's squared amplitude, summed over helicities, on the legs of a family.
  struct OrderedAmplitude {
    std::uint32_t family;
    Flow flow;
    Program program{};
  };

  struct FlowClass {
    std::uint32_t group, amplitude;
    double multiplicity;
    Flow flow;
    LegMap sources;             ///< for each leg of the group, the ring's leg that has its momentum
    LegMap group_legs;          ///< for each leg of the amplitude
    std::uint32_t shape;        ///< equal for classes with the same maps
    std::uint32_t beam_kind;    ///< equal if their incoming partons reach the same x
    std::uint32_t parton_kind;  ///< equal if they also have quarks and colour lines in the same places
    /// If the flow has several rings, and so a class for each: their joints on the ring's legs, its own
    /// first.
    std::vector<std::vector<Joint>> joints;
  };

  RingPlan(const RunSetup& setup, const std::vector<const SubprocessGroup*>& members, const Device& device);

  /// One for each set of ordered groups that can share one.
  static std::vector<RingPlan> for_problem(const Problem& problem, const Device& device, Progress& progress);

  const SubprocessGroup& first_group() const { return *groups.front().group; }
  /// Compiles a family's amplitude, with the options that all programs of a run have in common.
  Program compile_family(std::uint32_t family, const ProgramOptions& options) const;

  const RunSetup& setup;
  std::vector<Group> groups;
  std::vector<Crossings::Family> families;
  std::vector<OrderedAmplitude> amplitudes;
  std::vector<FlowClass> classes;         ///< whose amplitudes do not vanish
  std::vector<std::vector<Ring>> shapes;  ///< the maps of each
};

}  // namespace femto::generate
