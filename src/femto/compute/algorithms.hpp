#pragma once

// Scan, sort, reduce and compact, for up to 2^32 - 1 elements. Each gives the same bytes on every back end.

#include <cstddef>
#include <cstdint>

#include "femto/compute/queue.hpp"

namespace femto::compute {

/// out[i] = in[0] + ... + in[i - 1], modulo 2^32. The two may be the same array.
void exclusive_scan(Queue& queue, Span<const std::uint32_t> in, Span<std::uint32_t> out);

/// A stable sort of both arrays by the keys, which must be below 2^key_bits. Fewer bits are faster.
void sort_by_key(Queue& queue, Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits = 32);
void sort_by_key(Queue& queue, Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits = 64);

/// 0, 1, 2, ...
Buffer<std::uint32_t> iota(Queue& queue, std::size_t count);

/// For each key from 0 to `key_count`, where it starts (or would start) among the sorted keys.
Buffer<std::uint32_t> key_offsets(Queue& queue, Span<const std::uint32_t> sorted_keys, std::size_t key_count);

/// The indices, in order, of the flags that are 1. The others must be 0.
Buffer<std::uint32_t> compact(Queue& queue, Span<const std::uint32_t> flags);

/// to[c][i] = from[c][indices[i]] for every column c.
void gather_rows(Queue& queue, Columns<const double> from, Span<const std::uint32_t> indices,
                 Columns<double> to);

/// Adds in a fixed tree; 0 for no values.
double sum(Queue& queue, Span<const double> values);

/// Minus infinity for no values.
double maximum(Queue& queue, Span<const double> values);

}  // namespace femto::compute
