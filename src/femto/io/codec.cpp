#include "femto/io/codec.hpp"

#include <algorithm>
#include <cstring>

#include <libdeflate.h>
#include <lzma.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::io {
namespace {

using namespace std::string_view_literals;

const std::uint8_t* bytes(const char* text) { return reinterpret_cast<const std::uint8_t*>(text); }
std::uint8_t* bytes(char* text) { return reinterpret_cast<std::uint8_t*>(text); }

class PlainDecoder final : public Decoder {
  std::size_t decode(std::string_view& in, std::span<char> out) override {
    const std::size_t size = in.copy(out.data(), out.size());
    in.remove_prefix(size);
    return size;
  }
};

// Tapes and block devices fill a file up with zeros, and no frame starts with one. Returns whether more
// follows.
bool skip_padding(std::string_view& in) {
  in.remove_prefix(std::min(in.find_first_not_of('\0'), in.size()));
  return !in.empty();
}

// zlib and liblzma name their streams' fields alike.
template <class Stream>
void aim(Stream& stream, std::string_view in, std::span<char> out) {
  stream.next_in = bytes(in.data());
  stream.avail_in = in.size();
  stream.next_out = bytes(out.data());
  stream.avail_out = out.size();
}

class GzipDecoder final : public Decoder {
 public:
  GzipDecoder() {
    if (inflateInit2(&stream_, 16 + MAX_WBITS) != Z_OK) throw OutOfMemory("no memory to decompress");
  }
  ~GzipDecoder() override { inflateEnd(&stream_); }

  std::size_t decode(std::string_view& in, std::span<char> out) override {
    if (between_frames_ && !skip_padding(in)) return 0;
    if (between_frames_) inflateReset(&stream_);
    aim(stream_, in, out);
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR)
      throw Error("the gzip data are damaged");
    between_frames_ = status == Z_STREAM_END;
    in.remove_prefix(in.size() - stream_.avail_in);
    return out.size() - stream_.avail_out;
  }

 private:
  z_stream stream_{};
};

class XzDecoder final : public Decoder {
 public:
  ~XzDecoder() override { lzma_end(&stream_); }

  std::size_t decode(std::string_view& in, std::span<char> out) override {
    constexpr std::uint64_t memory_limit = std::uint64_t{2} << 30;
    if (between_frames_ && !skip_padding(in)) return 0;
    if (between_frames_ && lzma_stream_decoder(&stream_, memory_limit, 0) != LZMA_OK) {
      throw OutOfMemory("no memory to decompress");
    }
    aim(stream_, in, out);
    const lzma_ret status = lzma_code(&stream_, LZMA_RUN);
    if (status != LZMA_OK && status != LZMA_STREAM_END && status != LZMA_BUF_ERROR)
      throw Error("the xz data are damaged");
    between_frames_ = status == LZMA_STREAM_END;
    in.remove_prefix(in.size() - stream_.avail_in);
    return out.size() - stream_.avail_out;
  }

 private:
  lzma_stream stream_{};
};

class ZstdDecoder final : public Decoder {
 public:
  ZstdDecoder() {
    if (!context_) throw OutOfMemory("no memory to decompress");
    // `zstd --long` writes windows above the default limit.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax,
                           ZSTD_dParam_getBounds(ZSTD_d_windowLogMax).upperBound);
  }

 private:
  std::size_t decode(std::string_view& in, std::span<char> out) override {
    if (between_frames_ && !skip_padding(in)) return 0;
    ZSTD_inBuffer source{in.data(), in.size(), 0};
    ZSTD_outBuffer target{out.data(), out.size(), 0};
    const std::size_t status = ZSTD_decompressStream(context_.get(), &target, &source);
    if (ZSTD_isError(status) != 0) throw Error("the zstd data are damaged");
    between_frames_ = status == 0;
    in.remove_prefix(source.pos);
    return target.pos;
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(), ZSTD_freeDCtx};
};

// Each returns the frame's size, or 0 on failure. Low levels: digits gain little from more effort.
std::size_t gzip_frame(std::string_view text, std::string& frame) {
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> compressor(
      libdeflate_alloc_compressor(1), libdeflate_free_compressor);
  if (!compressor) return 0;
  frame.resize(libdeflate_gzip_compress_bound(compressor.get(), text.size()));
  return libdeflate_gzip_compress(compressor.get(), text.data(), text.size(), frame.data(), frame.size());
}

std::size_t xz_frame(std::string_view text, std::string& frame) {
  frame.resize(lzma_stream_buffer_bound(text.size()));
  std::size_t size = 0;
  const lzma_ret status = lzma_easy_buffer_encode(1, LZMA_CHECK_CRC64, nullptr, bytes(text.data()),
                                                  text.size(), bytes(frame.data()), &size, frame.size());
  return status == LZMA_OK ? size : 0;
}

std::size_t zstd_frame(std::string_view text, std::string& frame) {
  const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), ZSTD_freeCCtx);
  if (!context) return 0;
  ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
  frame.resize(ZSTD_compressBound(text.size()));
  const std::size_t size =
      ZSTD_compress2(context.get(), frame.data(), frame.size(), text.data(), text.size());
  return ZSTD_isError(size) != 0 ? 0 : size;
}

}  // namespace

Codec codec_for_name(const std::filesystem::path& file) {
  const std::string ending = to_lower(file.extension().string());
  return ending == ".gz"    ? Codec::gzip
         : ending == ".xz"  ? Codec::xz
         : ending == ".zst" ? Codec::zstd
                            : Codec::none;
}

Codec codec_for_contents(std::string_view start) {
  if (start.starts_with("\x1f\x8b")) return Codec::gzip;
  if (start.starts_with("\xfd\x37zXZ\0"sv)) return Codec::xz;
  if (start.starts_with("\x28\xb5\x2f\xfd")) return Codec::zstd;
  // A skippable frame, with which pzstd starts.
  if (start.size() >= 4 && (start[0] & 0xf0) == 0x50 && start.substr(1, 3) == "\x2a\x4d\x18")
    return Codec::zstd;
  return Codec::none;
}

std::string format_ending(const std::filesystem::path& file) {
  return to_lower((codec_for_name(file) == Codec::none ? file : file.stem()).extension().string());
}

std::string compress(Codec codec, std::string text) {
  if (codec == Codec::none) return text;
  std::string frame;
  const std::size_t size = (codec == Codec::gzip ? gzip_frame
                            : codec == Codec::xz ? xz_frame
                                                 : zstd_frame)(text, frame);
  if (size == 0) throw OutOfMemory("no memory to compress");
  frame.resize(size);
  return frame;
}

std::unique_ptr<Decoder> Decoder::make(Codec codec) {
  if (codec == Codec::gzip) return std::make_unique<GzipDecoder>();
  if (codec == Codec::xz) return std::make_unique<XzDecoder>();
  if (codec == Codec::zstd) return std::make_unique<ZstdDecoder>();
  return std::make_unique<PlainDecoder>();
}

}  // namespace femto::io
