// A fat binary is a header and then one image for each architecture, each with a header of its own. NVIDIA
// documents only the wrapper, so the rest is as nvcc 13 writes it.

#include "ptx/runtime/fat_binary.hpp"

#include <cstdint>
#include <cstring>

#include <fatbinary_section.h>
#include <zstd.h>

#include "ptx/machine/memory.hpp"

namespace femto::ptx {
namespace {

struct BinaryHeader {
  static constexpr std::uint32_t expected_magic = 0xBA55ED50;
  std::uint32_t magic;
  std::uint16_t version, header_bytes;
  std::uint64_t payload_bytes;
};

struct ImageHeader {
  static constexpr std::uint16_t ptx_kind = 1;
  std::uint16_t kind, version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;
};

template <class Header>
Header header_at(const char* bytes) {
  Header header;
  std::memcpy(&header, bytes, sizeof header);
  return header;
}

std::string decompress(const char* padded, std::size_t padded_bytes) {
  const std::size_t bytes = ZSTD_findFrameCompressedSize(padded, padded_bytes);
  if (ZSTD_isError(bytes) == 0) {
    std::string text(ZSTD_getFrameContentSize(padded, bytes), '\0');
    if (ZSTD_decompress(text.data(), text.size(), padded, bytes) == text.size()) return text;
  }
  throw Fault("the PTX in the fat binary is not compressed with zstd, as nvcc 13 does it");
}

}  // namespace

std::string ptx_of_fat_binary(const void* wrapper) {
  const auto* next = reinterpret_cast<const char*>(static_cast<const __fatBinC_Wrapper_t*>(wrapper)->data);
  const auto binary = header_at<BinaryHeader>(next);
  if (binary.magic != BinaryHeader::expected_magic) throw Fault("the fat binary has an unknown layout");
  next += binary.header_bytes;
  for (const char* const end = next + binary.payload_bytes; next < end;) {
    const auto image = header_at<ImageHeader>(next);
    next += image.header_bytes;
    if (image.kind == ImageHeader::ptx_kind) return decompress(next, image.payload_bytes);
    next += image.payload_bytes;
  }
  throw Fault("the fat binary holds no PTX");
}

}  // namespace femto::ptx
