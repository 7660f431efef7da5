#pragma once

// The .ftf file: a header, frames that each stand alone, and the header again. docs/ftf.md defines
// it.

#include <filesystem>
#include <fstream>
#include <optional>

#include "femto/io/output_file.hpp"
#include "femto/tpc/compression/frame_codec.hpp"

namespace femto::tpc {

struct FileHeader {
  static constexpr std::uint32_t version = 1;

  FrameFormat format;
  bool has_runs = false, has_events = false;  ///< whether the input had those columns
};

struct FrameName {
  std::int64_t run = 0, event = 0;
};

class FrameWriter {
 public:
  /// The file appears at `commit`.
  explicit FrameWriter(const std::filesystem::path& file);

  /// Comes first. Each returns the bytes that it has written.
  std::size_t write_header(const FileHeader& header);
  std::size_t write(FrameName name, std::string_view frame);
  std::size_t commit();

 private:
  std::size_t write_chunk(char kind, FrameName name, std::string_view payload);

  io::OutputFile file_;
  std::string header_;
  std::int64_t frames_ = 0;
};

class FrameReader {
 public:
  struct Frame {
    FrameName name;
    std::uint64_t offset, size;
    std::uint32_t crc;

    /// The message for damage that decoding has found.
    std::string damage(const std::string& file, const std::exception& error) const;
  };

  /// Lists the frames without reading them. Throws `InputError` for any damage that it meets or, if it is to
  /// recover, lists that in `damage` and goes on.
  explicit FrameReader(const std::filesystem::path& file, bool recover = false);
  /// The same from any stream that can seek.
  FrameReader(std::unique_ptr<std::istream> stream, std::string name, bool recover);

  const FileHeader& header() const { return *header_; }
  const std::vector<Frame>& frames() const { return frames_; }
  const std::vector<std::string>& damage() const { return damage_; }
  std::uint64_t bytes() const { return size_; }

  /// Throws `entropy::Damaged` unless the bytes have their checksum.
  std::string read(const Frame& frame);

 private:
  std::string read_at(std::uint64_t offset, std::uint64_t count);
  std::optional<std::pair<char, Frame>> chunk_at(std::uint64_t offset);
  std::uint64_t next_mark(std::uint64_t offset);
  void take_header(const Frame& chunk);
  void report(const std::string& damage);

  std::unique_ptr<std::istream> stream_;
  std::string name_;
  bool recover_;
  std::uint64_t size_ = 0;
  std::optional<FileHeader> header_;
  std::vector<Frame> frames_;
  std::vector<std::string> damage_;
};

}  // namespace femto::tpc
