#pragma once

// What the tracker's stages share in handling lists of tracks.

#include <bit>

#include "femto/compute/algorithms.hpp"
#include "femto/tpc/kernels/pieces.hpp"
#include "femto/tpc/stages.hpp"
#include "femto/tpc/transfer.hpp"

namespace femto::tpc {

/// Rows that are further apart than so many cm need a wider search, and give ghosts.
inline constexpr double wide_pitch = 1.6;

// A track costs as much as hundreds of cheap items, so a few are worth a task.
inline compute::Launch per_track(std::size_t count, std::size_t scratch_bytes = 0) {
  return {.count = count, .scratch_bytes = scratch_bytes, .grain = 32};
}

inline int length_key_bits(std::size_t count) {
  return length_bits + static_cast<int>(std::bit_width(count / length_block));
}

/// The indices of the flags that are set, in an order that suits lanes.
inline Buffer<std::uint32_t> list_by_length(Queue& queue, Span<const std::uint32_t> flags,
                                            Span<const std::uint32_t> length) {
  auto list = compute::compact(queue, flags);
  const auto keys = queue.allocate<std::uint32_t>(list.size());
  queue.launch(list.size(), KeyByLength{list, length, keys});
  compute::sort_by_key(queue, keys, list, length_key_bits(list.size()));
  return list;
}

struct Offsets {
  Buffer<std::uint32_t> before;
  std::size_t total = 0;
};

inline Offsets offsets_of(Queue& queue, Span<const std::uint32_t> counts) {
  auto before = queue.allocate<std::uint32_t>(counts.size());
  compute::exclusive_scan(queue, counts, before);
  const std::size_t taken = counts.empty() ? 0 : 1, last = counts.size() - taken;
  std::array<std::uint32_t, 2> parts{};
  queue.side_by_side([&] {
    queue.download(before.view().slice(last, taken), std::span(parts).first(taken));
    queue.download(counts.slice(last, taken), std::span(parts).last(taken));
  });
  return {std::move(before), parts[0] + parts[1]};
}

}  // namespace femto::tpc
