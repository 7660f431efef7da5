#pragma once

#include "femto/compute/view.hpp"

namespace femto::test {

enum class Mistake {
  none,
  read_past_the_end,
  write_before_the_start,
  write_past_the_scratch,
  misaligned_read,
  read_before_any_write,
  all_threads_write,
  all_groups_write,
  read_a_neighbours_write,
  write_what_a_neighbour_reads,
  plain_read_of_an_atomic,
  barrier_for_some_threads,
};

/// Each group writes its own part of `values`, and makes one mistake. Only the PTX interpreter may run it.
struct MakeMistake {
  static constexpr std::size_t values_for_each_group = 32;
  static constexpr std::size_t scratch_bytes = 4 * values_for_each_group;

  Mistake mistake;
  compute::Span<const std::uint32_t> input;  ///< as long as `values`
  compute::Span<std::uint32_t> values;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::test
