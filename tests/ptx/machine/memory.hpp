#pragma once

// Device memory that checks every access for bounds, alignment, initialisation and races.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

namespace femto::ptx {

/// Something that is wrong or undefined on a GPU, or PTX that the interpreter does not know.
struct Fault : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Volatile loads and stores count as atomic, since that is how femto's `atomic_load` and `atomic_store`
/// work. A `copy` is a read that accepts bytes which were never written.
enum class Access { read, copy, write, atomic_read, atomic_write, atomic_update };

/// Threads take turns: each runs from one barrier to the next while the others stand still. Numbering the
/// turns is enough to tell whether a GPU could have made two accesses in the other order.
class Clock {
 public:
  using Turn = std::uint32_t;
  static constexpr Turn never = 0, by_the_host = 1;

  void start_launch() { launch_ = now_ + 1; }
  void start_group() { group_ = now_ + 1; }
  void start_phase() { phase_ = now_ + 1; }
  void start_turn();

  Turn now() const { return now_; }

  /// True of another group of this launch, and of another thread of this group since its last barrier.
  bool is_concurrent(Turn turn) const {
    return turn >= launch_ && (turn < group_ || (turn >= phase_ && turn != now_));
  }

 private:
  Turn now_ = by_the_host, launch_ = 0, group_ = 0, phase_ = 0;
};

/// One allocation, or a group's shared memory.
class Block {
 public:
  explicit Block(std::size_t size);

  /// The bytes for a kernel's access, once that has passed every check.
  std::byte* access(std::int64_t offset, std::size_t size, Access access, const Clock& clock);

  /// For the runtime, whose work never overlaps a kernel's. Only `read` demands initialised bytes.
  std::span<const std::byte> peek(std::int64_t offset, std::size_t size) const;
  std::span<const std::byte> read(std::int64_t offset, std::size_t size) const;
  std::span<std::byte> overwrite(std::int64_t offset, std::size_t size);
  /// Bytes that were never written stay so in the copy.
  void copy(std::int64_t offset, const Block& source, std::int64_t source_offset, std::size_t size);

  std::size_t size() const { return bytes_.size(); }

  /// By the launch that is running.
  std::size_t bytes_read = 0, bytes_written = 0;

 private:
  /// For each kind of access to a byte, the turn that later accesses are most likely to race with.
  struct History {
    Clock::Turn read, write, atomic_read, atomic_write;

    bool is_written() const { return write != Clock::never || atomic_write != Clock::never; }
    void add(Access access, const Clock& clock);
    bool operator==(const History&) const = default;
  };

  std::vector<std::byte> bytes_;
  std::unique_ptr<History[], void (*)(void*)> history_;  // from calloc, so untouched pages cost nothing
};

/// Throws unless `size` bytes at `offset` lie within `capacity` bytes.
void check_bounds(std::int64_t offset, std::size_t size, std::size_t capacity);

/// An address is a region's number and an offset from the middle of that region. No such address is valid on
/// the host, and none that overruns a block by gigabytes reaches another.
struct Address {
  static constexpr int region_bits = 36;
  enum Region : std::uint64_t { parameters = 1 << 20, local, shared, first_allocation };

  static constexpr std::uint64_t start_of(std::uint64_t region) {
    return (2 * region + 1) << (region_bits - 1);
  }

  explicit Address(std::uint64_t bits)
      : region(bits >> region_bits), offset(static_cast<std::int64_t>(bits - start_of(region))) {}
  explicit Address(const void* pointer) : Address(reinterpret_cast<std::uintptr_t>(pointer)) {}

  bool is_on_device() const { return region >= parameters; }

  std::uint64_t region;
  std::int64_t offset;
};

/// Global memory. Regions are never used twice, so memory that was freed stays invalid.
class Memory {
 public:
  std::uint64_t allocate(std::size_t size);
  void free(Address address);
  Block& block_at(Address address);

  std::size_t bytes_in_use() const { return bytes_in_use_; }
  Clock& clock() { return clock_; }

  void count(Block& block, std::size_t size, Access access);
  void count_stack_access(std::size_t size) { stack_bytes_ += size; }
  /// A model of what the launch that has just ended moved to and from main memory. An allocation that it only
  /// read is taken to stay in the caches, and counts at most once. Every access to any other, and to a
  /// thread's stack, counts in full.
  std::size_t take_bytes_moved();

 private:
  std::vector<std::unique_ptr<Block>> blocks_;
  std::vector<Block*> touched_;
  std::size_t bytes_in_use_ = 0, stack_bytes_ = 0;
  Clock clock_;
};

}  // namespace femto::ptx
