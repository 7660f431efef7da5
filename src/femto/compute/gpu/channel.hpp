#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <vector>

#include "femto/compute/gpu/counters.hpp"
#include "femto/compute/gpu/driver.hpp"

namespace femto::compute {

/// A stream, with the pinned memory through which its transfers pass. Both are slow to make, so a new queue
/// takes over an old queue's. One thread uses it at a time.
class Channel {
 public:
  /// Pinned memory starts at the first size, and doubles up to the second while transfers wait in it.
  static constexpr std::size_t first_pinned_bytes = std::size_t{8} << 20,
                               most_pinned_bytes = 8 * first_pinned_bytes;

  Channel(GpuDriver& driver, Counters& counters);
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  /// The stream must be idle.
  ~Channel();

  /// Works on a stream of the caller's from now on, or with none on its own again.
  void borrow_stream(std::unique_ptr<GpuStream> stream) {
    borrowed_ = std::move(stream), is_shared_ = !!borrowed_;
  }

  /// To queue work on.
  GpuStream& stream() {
    is_busy_ = true;
    return current();
  }
  /// The same for work that counts as a launch.
  GpuStream& launching() {
    ++counters_.launches;
    return stream();
  }
  /// For others to queue work on, of which the channel then knows nothing.
  void* native_stream() {
    is_shared_ = true;
    return current().native();
  }

  /// Has finished with the host's memory when it returns, and waits only if all pinned memory is in use.
  void upload(std::byte* device, const std::byte* host, std::size_t bytes);
  /// The bytes have arrived after the next `wait`.
  void download(std::byte* host, const std::byte* device, std::size_t bytes);
  /// For when their destinations are gone.
  void forget_downloads() noexcept { arrivals_.clear(); }

  /// Costs nothing if there is no work to wait for.
  void wait();
  /// Waits for the stream alone, from any thread and for clean-up, which cannot throw. A failed device has no
  /// work left, and fails its next call again.
  void settle() noexcept;

 private:
  struct Arrival {
    std::byte* host;
    Span<std::byte> pinned;
  };

  GpuStream& current() const { return borrowed_ ? *borrowed_ : *own_; }
  Span<std::byte> take_pinned(std::size_t most_bytes);

  GpuDriver& driver_;
  Counters& counters_;
  std::unique_ptr<GpuStream> own_, borrowed_;
  std::atomic<bool> is_busy_ = false, is_shared_ = false;
  std::vector<Span<std::byte>> blocks_;
  std::size_t pinned_bytes_ = 0, block_ = 0, filled_ = 0;
  std::vector<Arrival> arrivals_;
};

}  // namespace femto::compute
