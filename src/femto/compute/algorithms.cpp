#include "femto/compute/algorithms.hpp"

#include <limits>
#include <stdexcept>

#include "femto/compute/kernels/algorithms.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {
namespace {

void check_sizes(std::size_t first, std::size_t second) {
  if (first != second) throw std::invalid_argument("arrays that belong together differ in size");
  if (first > std::numeric_limits<std::uint32_t>::max())
    throw Error("more than 2^32 - 1 elements in one array");
}

template <class Key>
void checked_sort(Queue& queue, Span<Key> keys, Span<std::uint32_t> values, int key_bits) {
  check_sizes(keys.size(), values.size());
  if (key_bits < 0 || key_bits > std::numeric_limits<Key>::digits)
    throw std::invalid_argument("bad key_bits");
  if (keys.size() > 1 && key_bits > 0) queue.backend_queue().sort_by_key(keys, values, key_bits);
}

double reduce(Queue& queue, Span<const double> values, Fold::Operation operation, double identity) {
  if (values.empty()) return identity;
  Buffer<double> partial;
  while (values.size() > 1) {
    auto folded = queue.allocate<double>((values.size() + Fold::ways - 1) / Fold::ways);
    queue.launch(folded.size(), Fold{values, folded, operation});
    partial = std::move(folded);
    values = partial;
  }
  return queue.download(values)[0];
}

}  // namespace

void exclusive_scan(Queue& queue, Span<const std::uint32_t> in, Span<std::uint32_t> out) {
  check_sizes(in.size(), out.size());
  if (!in.empty()) queue.backend_queue().exclusive_scan(in, out);
}

void sort_by_key(Queue& queue, Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits) {
  checked_sort(queue, keys, values, key_bits);
}

void sort_by_key(Queue& queue, Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits) {
  checked_sort(queue, keys, values, key_bits);
}

Buffer<std::uint32_t> iota(Queue& queue, std::size_t count) {
  check_sizes(count, count);
  auto indices = queue.allocate<std::uint32_t>(count);
  queue.launch(count, Iota{indices});
  return indices;
}

Buffer<std::uint32_t> key_offsets(Queue& queue, Span<const std::uint32_t> sorted_keys,
                                  std::size_t key_count) {
  auto offsets = queue.allocate<std::uint32_t>(key_count + 1);
  queue.launch(offsets.size(), FindKeyOffsets{sorted_keys, offsets});
  return offsets;
}

Buffer<std::uint32_t> compact(Queue& queue, Span<const std::uint32_t> flags) {
  if (flags.empty()) return queue.download(flags), Buffer<std::uint32_t>();  // to keep in step in a convoy
  const auto positions = queue.allocate<std::uint32_t>(flags.size());
  const auto kept = queue.allocate<std::uint32_t>(1);
  exclusive_scan(queue, flags, positions);
  queue.launch(1, CountFlagged{flags, positions, kept});
  auto indices = queue.allocate<std::uint32_t>(queue.download(kept)[0]);
  if (indices.size() > 0) queue.launch(flags.size(), ScatterFlagged{flags, positions, indices});
  return indices;
}

void gather_rows(Queue& queue, Columns<const double> from, Span<const std::uint32_t> indices,
                 Columns<double> to) {
  check_sizes(indices.size(), to.rows());
  check_sizes(from.count(), to.count());
  queue.launch(indices.size(), GatherRows{from, indices, to});
}

double sum(Queue& queue, Span<const double> values) { return reduce(queue, values, Fold::Operation::sum, 0); }

double maximum(Queue& queue, Span<const double> values) {
  return reduce(queue, values, Fold::Operation::maximum, -std::numeric_limits<double>::infinity());
}

}  // namespace femto::compute
