#pragma once

// Device-wide scan and sort from SYCL's group algorithms. A group takes a tile of consecutive elements.

#include <cstddef>
#include <cstdint>
#include <utility>

#include <sycl/sycl.hpp>

#include "femto/compute/allocator.hpp"
#include "femto/compute/view.hpp"

namespace femto::compute::tiled {

inline constexpr std::size_t group_size = 128;
inline constexpr std::size_t run_length = 16;
inline constexpr std::size_t tile_size = group_size * run_length;

inline sycl::nd_range<1> over_tiles(std::size_t count) {
  return {divide_up(count, tile_size) * group_size, group_size};
}

/// The consecutive elements that one thread takes.
struct Run {
  Run(const sycl::nd_item<1>& item, std::size_t count)
      : begin(item.get_global_id(0) * run_length), end(sycl::min(begin + run_length, count)) {}

  std::uint32_t sum(const std::uint32_t* values) const {
    std::uint32_t total = 0;
    for (std::size_t i = begin; i < end; ++i) total += values[i];
    return total;
  }

  std::size_t begin;
  std::size_t end;
};

/// Sums each tile, scans those sums, and scans each tile from its start.
inline void exclusive_scan(sycl::queue& queue, const std::uint32_t* in, std::uint32_t* out, std::size_t count,
                           CachingAllocator& temporaries) {
  const std::size_t tiles = divide_up(count, tile_size);
  const Allocation memory = temporaries.allocate(tiles > 1 ? tiles * sizeof(std::uint32_t) : 0);
  auto* const starts = reinterpret_cast<std::uint32_t*>(memory.get());
  if (tiles > 1) {
    queue.parallel_for(over_tiles(count), [=](sycl::nd_item<1> item) {
      const std::uint32_t total =
          sycl::reduce_over_group(item.get_group(), Run(item, count).sum(in), sycl::plus<>());
      if (item.get_local_id(0) == 0) starts[item.get_group(0)] = total;
    });
    exclusive_scan(queue, starts, starts, tiles, temporaries);
  }
  queue.parallel_for(over_tiles(count), [=](sycl::nd_item<1> item) {
    const Run run(item, count);
    std::uint32_t total = sycl::exclusive_scan_over_group(item.get_group(), run.sum(in), sycl::plus<>());
    if (tiles > 1) total += starts[item.get_group(0)];
    for (std::size_t i = run.begin; i < run.end; ++i) {
      const std::uint32_t value = in[i];
      out[i] = total;
      total += value;
    }
  });
}

inline constexpr int digit_bits = 4;
inline constexpr std::size_t digits = std::size_t{1} << digit_bits;

/// One pass of a radix sort, which runs twice: to count each digit in each tile, and, when those counts have
/// been scanned into starts, to move the elements.
template <class Key>
struct RadixPass {
  const Key* keys;
  const std::uint32_t* values;
  Key* sorted_keys;
  std::uint32_t* sorted_values;
  std::uint32_t* starts;  ///< [digit][tile]
  std::size_t count;
  int shift;
  bool counting;

  /// `places` has an entry for each digit and thread, in that order.
  void operator()(const sycl::nd_item<1>& item, std::uint32_t* places) const {
    const Run run(item, count);
    const std::size_t rank = item.get_local_id(0);
    const auto place_of = [&](Key key) -> std::uint32_t& {
      return places[((key >> shift) & (digits - 1)) * group_size + rank];
    };
    for (std::size_t digit = 0; digit < digits; ++digit) places[digit * group_size + rank] = 0;
    for (std::size_t i = run.begin; i < run.end; ++i) ++place_of(keys[i]);
    sycl::group_barrier(item.get_group());
    if (rank < digits) {
      std::uint32_t& start = starts[rank * item.get_group_range(0) + item.get_group(0)];
      std::uint32_t next = counting ? 0 : start;
      for (std::size_t thread = 0; thread < group_size; ++thread) {
        next += std::exchange(places[rank * group_size + thread], next);
      }
      if (counting) start = next;
    }
    sycl::group_barrier(item.get_group());
    if (counting) return;
    for (std::size_t i = run.begin; i < run.end; ++i) {
      const std::uint32_t place = place_of(keys[i])++;
      sorted_keys[place] = keys[i];
      sorted_values[place] = values[i];
    }
  }

  void submit(sycl::queue& queue) const {
    queue.submit([&](sycl::handler& handler) {
      const sycl::local_accessor<std::uint32_t> places(digits * group_size, handler);
      handler.parallel_for(over_tiles(count),
                           [pass = *this, places](sycl::nd_item<1> item) { pass(item, &places[0]); });
    });
  }
};

/// Stable, least significant digit first.
template <class Key>
void sort_by_key(sycl::queue& queue, Span<Key> keys, Span<std::uint32_t> values, int key_bits,
                 CachingAllocator& temporaries) {
  const std::size_t count = keys.size();
  const std::size_t counters = digits * divide_up(count, tile_size);
  const Allocation spare_keys = temporaries.allocate(count * sizeof(Key));
  const Allocation spare_values = temporaries.allocate(count * sizeof(std::uint32_t));
  const Allocation counter_memory = temporaries.allocate(counters * sizeof(std::uint32_t));
  auto* const starts = reinterpret_cast<std::uint32_t*>(counter_memory.get());
  std::pair from(keys.address(), values.address());
  std::pair to(reinterpret_cast<Key*>(spare_keys.get()),
               reinterpret_cast<std::uint32_t*>(spare_values.get()));
  for (int shift = 0; shift < key_bits; shift += digit_bits) {
    RadixPass<Key> pass{from.first, from.second, to.first, to.second, starts, count, shift, true};
    pass.submit(queue);
    exclusive_scan(queue, starts, starts, counters, temporaries);
    pass.counting = false;
    pass.submit(queue);
    std::swap(from, to);
  }
  if (from.first != keys.address()) {
    queue.memcpy(to.first, from.first, count * sizeof(Key));
    queue.memcpy(to.second, from.second, count * sizeof(std::uint32_t));
  }
}

}  // namespace femto::compute::tiled
