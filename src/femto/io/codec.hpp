#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace femto::io {

enum class Codec { none, gzip, xz, zstd };

/// By the ending: `.gz`, `.xz` or `.zst`.
Codec codec_for_name(const std::filesystem::path& file);

/// By the first bytes, of which six are enough.
Codec codec_for_contents(std::string_view start);

/// The lower-case ending that names the format, past any compression: `.lhe` for `run.LHE.gz`.
std::string format_ending(const std::filesystem::path& file);

/// One complete frame. Threads can compress pieces apart, which `OutputFile::write_frame` then joins.
std::string compress(Codec codec, std::string text);

/// Decodes a run of frames.
class Decoder {
 public:
  static std::unique_ptr<Decoder> make(Codec codec);
  virtual ~Decoder() = default;

  /// Takes bytes from the front of `in` and returns how many it put in `out`. Throws `Error` on damage.
  virtual std::size_t decode(std::string_view& in, std::span<char> out) = 0;
  /// Whether the data could end here.
  bool between_frames() const { return between_frames_; }

 protected:
  bool between_frames_ = true;
};

}  // namespace femto::io
