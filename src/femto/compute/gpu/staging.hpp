#pragma once

#include <array>
#include <cstddef>
#include <memory>

#include "femto/compute/gpu/driver.hpp"

namespace femto::compute {

/// Carries one stream's transfers through two blocks of pinned memory. The device copies one block while the
/// host fills or drains the other, and runs other streams' kernels meanwhile.
class Staging {
 public:
  static constexpr std::size_t block_bytes = std::size_t{2} << 20;

  Staging(GpuDriver& driver, GpuStream& stream) : driver_(driver), stream_(stream) {}
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;
  /// The stream must be idle.
  ~Staging();

  /// Waits for the device only when both blocks are full of earlier uploads.
  void upload(std::byte* device, const std::byte* host, std::size_t bytes);
  void download(std::byte* host, const std::byte* device, std::size_t bytes);

 private:
  struct Block {
    std::byte* memory = nullptr;
    std::shared_ptr<BackendEvent> copied;
  };
  std::byte* memory(std::size_t block);

  GpuDriver& driver_;
  GpuStream& stream_;
  std::array<Block, 2> blocks_;
  std::size_t current_ = 0;
  std::size_t filled_ = 0;
};

}  // namespace femto::compute
