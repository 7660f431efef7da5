#include "femto/compute/gpu/channel.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "femto/compute/gpu/after_fork.hpp"
#include "femto/core/error.hpp"

namespace femto::compute {

Channel::Channel(GpuDriver& driver, Counters& counters)
    : driver_(driver), counters_(counters), own_(driver.make_stream()) {}

Channel::~Channel() {
  for (const Span<std::byte> block : blocks_) driver_.release(block.address(), Residence::pinned_host);
}

Span<std::byte> Channel::take_pinned(std::size_t most_bytes) {
  if (block_ < blocks_.size() && filled_ == blocks_[block_].size()) ++block_, filled_ = 0;
  if (block_ == blocks_.size()) {
    const std::size_t bytes = std::max(pinned_bytes_, first_pinned_bytes);
    void* const memory =
        pinned_bytes_ < most_pinned_bytes ? driver_.allocate(bytes, Residence::pinned_host) : nullptr;
    if (memory != nullptr) {
      ++counters_.allocations;
      blocks_.emplace_back(static_cast<std::byte*>(memory), bytes);
      pinned_bytes_ += bytes;
    } else if (blocks_.empty()) {
      throw OutOfMemory("the host cannot pin memory for copies to " + driver_.info().name);
    } else {
      wait();
    }
  }
  // The device copies one piece while the host fills the next.
  constexpr std::size_t largest_piece = std::size_t{2} << 20;
  const Span<std::byte> piece =
      blocks_[block_].slice(filled_, std::min({most_bytes, largest_piece, blocks_[block_].size() - filled_}));
  filled_ += round_up(piece.size(), Backend::alignment);
  return piece;
}

void Channel::upload(std::byte* device, const std::byte* host, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const Span<std::byte> pinned = take_pinned(bytes - done);
    std::memcpy(pinned.address(), host + done, pinned.size());
    stream().copy(device + done, pinned.address(), pinned.size());
    done += pinned.size();
  }
}

void Channel::download(std::byte* host, const std::byte* device, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    const Span<std::byte> pinned = take_pinned(bytes - done);
    stream().copy(pinned.address(), device + done, pinned.size());
    arrivals_.push_back({host + done, pinned});
    done += pinned.size();
  }
}

void Channel::wait() {
  const std::vector<Arrival> arrivals = std::exchange(arrivals_, {});
  if (is_busy_ || is_shared_) {
    ++counters_.waits;
    current().wait();
    is_busy_ = false;
  }
  for (const auto& [host, pinned] : arrivals) std::memcpy(host, pinned.address(), pinned.size());
  block_ = filled_ = 0;
}

void Channel::settle() noexcept {
  if (is_gpu_runtime_inherited() || !(is_busy_ || is_shared_)) return;
  ++counters_.waits;
  try {
    current().wait();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace femto::compute
