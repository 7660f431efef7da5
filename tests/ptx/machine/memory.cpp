#include "ptx/machine/memory.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include <fmt/format.h>

namespace femto::ptx {
namespace {

// A NaN in both precisions and a huge index, should the host download it and take it for a result.
constexpr std::byte poison{0xFF};

}  // namespace

void Clock::start_turn() {
  if (++now_ == never) throw Fault("the job is too long for the interpreter");
}

void check_bounds(std::int64_t offset, std::size_t size, std::size_t capacity) {
  if (offset < 0 || offset + size > capacity)
    throw Fault(fmt::format("out of bounds: {} bytes at offset {} of {}", size, offset, capacity));
}

void Block::History::add(Access access, const Clock& clock) {
  const bool only_copies = access == Access::copy;
  if (only_copies) access = Access::read;
  const bool reads = access != Access::write && access != Access::atomic_write;
  const bool writes = access != Access::read && access != Access::atomic_read;
  const bool is_plain = access == Access::read || access == Access::write;

  if (clock.is_concurrent(write) || (is_plain && clock.is_concurrent(atomic_write)))
    throw Fault("race with another thread's write");
  if (writes && (clock.is_concurrent(read) || (is_plain && clock.is_concurrent(atomic_read))))
    throw Fault("race with another thread's read");
  if (reads && !only_copies && !is_written()) throw Fault("read of memory that was never written");

  // A turn that is concurrent with this one stays so for as long as this one does, so it is the one to keep.
  Clock::Turn& last = writes ? (is_plain ? write : atomic_write) : (is_plain ? read : atomic_read);
  if (!clock.is_concurrent(last)) last = clock.now();
}

Block::Block(std::size_t size)
    : bytes_(size, poison),
      history_(static_cast<History*>(std::calloc(size + 1, sizeof(History))), std::free) {
  if (!history_) throw std::bad_alloc();
}

std::byte* Block::access(std::int64_t offset, std::size_t size, Access access, const Clock& clock) {
  check_bounds(offset, size, bytes_.size());
  // The bytes of one number nearly always share their history, which then needs checking only once.
  History* const first = &history_[offset];
  const History before = *first;
  first->add(access, clock);
  for (History& other : std::span(first + 1, size - 1)) {
    if (other == before) {
      other = *first;
    } else {
      other.add(access, clock);
    }
  }
  return &bytes_[offset];
}

std::span<const std::byte> Block::peek(std::int64_t offset, std::size_t size) const {
  check_bounds(offset, size, bytes_.size());
  return std::span(bytes_).subspan(offset, size);
}

std::span<const std::byte> Block::read(std::int64_t offset, std::size_t size) const {
  const auto bytes = peek(offset, size);
  if (!std::ranges::all_of(std::span(&history_[offset], size), &History::is_written))
    throw Fault("read of memory that was never written");
  return bytes;
}

std::span<std::byte> Block::overwrite(std::int64_t offset, std::size_t size) {
  check_bounds(offset, size, bytes_.size());
  std::fill_n(&history_[offset], size, History{.write = Clock::by_the_host});
  return std::span(bytes_).subspan(offset, size);
}

void Block::copy(std::int64_t offset, const Block& source, std::int64_t source_offset, std::size_t size) {
  if (&source == this && static_cast<std::size_t>(std::abs(offset - source_offset)) < size)
    throw Fault("a copy overlaps itself");
  std::ranges::copy(source.peek(source_offset, size), overwrite(offset, size).begin());
  std::copy_n(&source.history_[source_offset], size, &history_[offset]);
}

std::uint64_t Memory::allocate(std::size_t size) {
  blocks_.push_back(std::make_unique<Block>(size));
  bytes_in_use_ += size;
  return Address::start_of(Address::first_allocation + blocks_.size() - 1);
}

void Memory::free(Address address) {
  bytes_in_use_ -= block_at(address).size();
  if (address.offset != 0) throw Fault("the address to free is not an allocation's first");
  blocks_[address.region - Address::first_allocation].reset();
}

void Memory::count(Block& block, std::size_t size, Access access) {
  if (block.bytes_read + block.bytes_written == 0) touched_.push_back(&block);
  (access == Access::read || access == Access::atomic_read ? block.bytes_read : block.bytes_written) += size;
}

std::size_t Memory::take_bytes_moved() {
  std::size_t moved = std::exchange(stack_bytes_, 0);
  for (Block* const block : std::exchange(touched_, {})) {
    const std::size_t read = std::exchange(block->bytes_read, 0),
                      written = std::exchange(block->bytes_written, 0);
    moved += written > 0 ? read + written : std::min(read, block->size());
  }
  return moved;
}

Block& Memory::block_at(Address address) {
  const std::uint64_t index = address.region - Address::first_allocation;
  if (index >= blocks_.size()) throw Fault("out of bounds: the address is not in device memory");
  if (!blocks_[index]) throw Fault("use of memory that was freed");
  return *blocks_[index];
}

}  // namespace femto::ptx
