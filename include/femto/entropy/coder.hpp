#pragma once

// Entropy coding of integer columns on a device. The bytes are the same on every back end.

#include <optional>
#include <variant>

#include "femto/compute/queue.hpp"
#include "femto/entropy/model.hpp"

namespace femto::entropy {

using compute::Span;

/// Signed integers are coded by their bits.
using Values = std::variant<Span<const std::uint8_t>, Span<const std::uint16_t>, Span<const std::uint32_t>>;
using Destination = std::variant<Span<std::uint8_t>, Span<std::uint16_t>, Span<std::uint32_t>>;

/// For each value, which of `count` tables codes it. The decoder must be given the same.
struct Contexts {
  Span<const std::uint32_t> of_values;
  std::size_t count = 1;
  Span<const std::uint8_t> of_values_narrow{};  ///< in place of `of_values`, and a little faster
};

struct Config {
  std::optional<Alphabet> alphabet;  ///< by default, fitted to the values
  int table_bits = 12;               ///< 8 to 12; smaller tables stay in the cache when contexts are many
  int block_bits = 20;               ///< 6 to 24; blocks are coded side by side, and cost 256 bytes each
  const Model* trained = nullptr;    ///< replaces the first two, and is not stored
};

/// A model for later columns like this one. It can code every token of its alphabet in every context.
Model train(compute::Queue& queue, Values values, const Contexts& contexts = {}, const Config& config = {});

/// Appends a column of fewer than 2^32 values. Their number is the caller's to store.
void encode(compute::Queue& queue, BitWriter& out, Values values, const Contexts& contexts = {},
            const Config& config = {});

struct Column {
  Values values;
  Contexts contexts;
  Config config;
};

/// The bytes that each column would have alone. A GPU codes them all in one launch.
std::vector<std::string> encode(compute::Queue& queue, std::span<const Column> columns);

/// Fills `values` with the next column. Throws `Damaged`, though only a checksum can find all damage.
void decode(compute::Queue& queue, BitReader& in, Destination values, const Contexts& contexts = {},
            const Model* trained = nullptr);

}  // namespace femto::entropy
