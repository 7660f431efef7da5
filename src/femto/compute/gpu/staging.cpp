#include "femto/compute/gpu/staging.hpp"

#include <algorithm>
#include <cstring>

#include "femto/core/error.hpp"

namespace femto::compute {

Staging::~Staging() {
  for (const Block& block : blocks_) {
    if (block.memory != nullptr) driver_.release(block.memory, Residence::pinned_host);
  }
}

std::byte* Staging::memory(std::size_t block) {
  std::byte*& pinned = blocks_[block].memory;
  if (pinned == nullptr)
    pinned = static_cast<std::byte*>(driver_.allocate(block_bytes, Residence::pinned_host));
  if (pinned == nullptr) throw OutOfMemory("the host cannot pin memory for copies to " + driver_.info().name);
  return pinned;
}

void Staging::upload(std::byte* device, const std::byte* host, std::size_t bytes) {
  for (std::size_t done = 0; done < bytes;) {
    if (filled_ == block_bytes) {
      blocks_[current_].copied = stream_.record();
      current_ ^= 1;
      filled_ = 0;
      if (blocks_[current_].copied) blocks_[current_].copied->wait();
    }
    const std::size_t piece = std::min(bytes - done, block_bytes - filled_);
    std::byte* const pinned = memory(current_) + filled_;
    std::memcpy(pinned, host + done, piece);
    stream_.copy(device + done, pinned, piece);
    filled_ += round_up(piece, Backend::alignment);
    done += piece;
  }
}

// The stream's order keeps a download from overwriting a block before the uploads in it have left.
void Staging::download(std::byte* host, const std::byte* device, std::size_t bytes) {
  const std::size_t pieces = divide_up(bytes, block_bytes);
  const auto size = [&](std::size_t piece) { return std::min(block_bytes, bytes - piece * block_bytes); };
  const auto request = [&](std::size_t piece) {
    stream_.copy(memory(piece % 2), device + piece * block_bytes, size(piece));
    if (piece + 1 < pieces) blocks_[piece % 2].copied = stream_.record();
  };
  request(0);
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    if (piece + 1 < pieces) {
      request(piece + 1);
      blocks_[piece % 2].copied->wait();
    } else {
      stream_.wait();
    }
    std::memcpy(host + piece * block_bytes, memory(piece % 2), size(piece));
  }
  current_ = filled_ = 0;
}

}  // namespace femto::compute
