#pragma once

#include <map>

#include "femto/tensor/blocks/shape.hpp"
#include "femto/tensor/blocks/tuple_place.hpp"

namespace femto::tensor {

/// All tuples of the states of some legs, sorted into channels by their total charge. A tuple's number counts
/// with the last leg fastest, and a channel's tuples are in the order of their numbers.
struct Fusion {
  explicit Fusion(std::vector<Leg> fused);
  /// Only the tuples in which each leg with `ascends` has a higher state than the leg before it and, unless
  /// `wanted` is null, whose charge is one of those. It leaves `places` empty.
  Fusion(std::vector<Leg> fused, const std::vector<bool>& ascends, const std::vector<Charge>* wanted);

  Charge charge_of(std::uint32_t tuple) const;
  /// Of `count` of a channel's tuples: all their states on the first leg, then on the next.
  std::vector<std::int32_t> states_of(std::uint32_t channel, std::int64_t start, std::int64_t count) const;

  std::uint32_t size(std::uint32_t channel) const { return first[channel + 1] - first[channel]; }
  std::uint32_t tuple(std::uint32_t channel, std::int64_t position) const {
    return tuples[first[channel] + position];
  }
  /// Calls `visit(leg, state)` for each leg.
  template <class Visit>
  void decode(std::uint32_t tuple, Visit visit) const {
    for (std::size_t leg = legs.size(); leg-- > 0;) {
      const auto extent = static_cast<std::uint32_t>(legs[leg].extent());
      visit(leg, tuple % extent);
      tuple /= extent;
    }
  }

  std::vector<Leg> legs;
  std::map<Charge, std::uint32_t> channels;
  std::vector<TuplePlace> places;     ///< of each tuple
  std::vector<std::uint32_t> first;   ///< where each channel starts in `tuples`
  std::vector<std::uint32_t> tuples;  ///< channel by channel
};

}  // namespace femto::tensor
