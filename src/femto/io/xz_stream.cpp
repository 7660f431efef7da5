#include "femto/io/xz_stream.hpp"

#include <cstdint>
#include <stdexcept>

#include <lzma.h>

#include "femto/core/error.hpp"

namespace femto::io {
namespace {

void require_ok(lzma_ret status) {
  if (status == LZMA_MEM_ERROR) throw OutOfMemory("no memory to compress");
  if (status != LZMA_OK) throw std::invalid_argument("not a frame of xz data");
}

}  // namespace

void XzStream::Free::operator()(lzma_index* index) const { lzma_index_end(index, nullptr); }

// A stream is a header, blocks, an index of the blocks' sizes, and a footer that is as long as the header.
std::string_view XzStream::append(std::string_view frame) {
  constexpr std::size_t header_bytes = LZMA_STREAM_HEADER_SIZE;
  const auto* const data = reinterpret_cast<const std::uint8_t*>(frame.data());
  if (frame.size() < 2 * header_bytes) require_ok(LZMA_DATA_ERROR);
  const std::size_t footer_start = frame.size() - header_bytes;
  lzma_stream_flags footer{};
  require_ok(lzma_stream_footer_decode(&footer, data + footer_start));
  if (footer.backward_size > footer_start - header_bytes) require_ok(LZMA_DATA_ERROR);
  const std::size_t index_start = footer_start - footer.backward_size;

  lzma_index* decoded = nullptr;
  std::uint64_t memory_limit = UINT64_MAX;
  std::size_t position = index_start;
  require_ok(lzma_index_buffer_decode(&decoded, &memory_limit, nullptr, data, &position, footer_start));
  const Index own(decoded);

  const std::size_t start = index_ ? header_bytes : 0;  // the first frame's header serves for all
  if (!index_) index_.reset(lzma_index_init(nullptr));
  if (!index_) require_ok(LZMA_MEM_ERROR);
  check_ = footer.check;
  lzma_index_iter at;
  for (lzma_index_iter_init(&at, own.get()); lzma_index_iter_next(&at, LZMA_INDEX_ITER_BLOCK) == 0;)
    require_ok(lzma_index_append(index_.get(), nullptr, at.block.unpadded_size, at.block.uncompressed_size));
  return frame.substr(start, index_start - start);
}

std::string XzStream::finish() {
  if (!index_) return {};
  const Index index = std::move(index_);
  const lzma_stream_flags footer{.backward_size = lzma_index_size(index.get()),
                                 .check = static_cast<lzma_check>(check_)};
  std::string end(footer.backward_size + LZMA_STREAM_HEADER_SIZE, '\0');
  auto* const data = reinterpret_cast<std::uint8_t*>(end.data());
  std::size_t position = 0;
  require_ok(lzma_index_buffer_encode(index.get(), data, &position, end.size()));
  require_ok(lzma_stream_footer_encode(&footer, data + position));
  return end;
}

}  // namespace femto::io
