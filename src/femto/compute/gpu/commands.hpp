#pragma once

// Work that a queue has been given but has not yet sent to its stream.

#include <variant>
#include <vector>

#include "femto/compute/gpu/driver.hpp"

namespace femto::compute {

struct KernelCall {
  const GpuKernel* kernel;
  std::vector<std::byte> arguments;
  Launch launch;
};

/// A copy in any direction or, with no source, a fill with zeros.
struct Move {
  std::byte* to;
  const std::byte* from;  ///< of an upload, null
  std::size_t bytes;
  Direction direction;
  std::vector<std::byte> uploaded{};
};

struct Scan {
  Span<const std::uint32_t> in;
  Span<std::uint32_t> out;
};

template <class Key>
struct Sort {
  Span<Key> keys;
  Span<std::uint32_t> values;
  int key_bits;
};

struct Command {
  std::variant<KernelCall, Move, Scan, Sort<std::uint32_t>, Sort<std::uint64_t>, std::shared_ptr<Lap>> work;
  /// Commands of one step do not depend on each other.
  std::size_t step = 0;
};

/// One task's, in order.
using Commands = std::vector<Command>;

}  // namespace femto::compute
