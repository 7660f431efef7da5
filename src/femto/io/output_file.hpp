#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "femto/io/codec.hpp"
#include "femto/io/drafts.hpp"
#include "femto/io/xz_stream.hpp"

namespace femto::io {

/// Whether an output of this name is standard output: `-`, `/dev/stdout` or another name of descriptor 1.
bool is_standard_output(const std::filesystem::path& file);

/// A file that appears whole, at `commit`, or not at all; until then any older file of its name stays as it
/// is, and then it passes on its permissions. The name's ending picks the compression. Standard output, a
/// pipe or a device is written directly.
class OutputFile {
 public:
  /// Throws `InputError` if the file cannot be made, is write-protected or is an input of the open
  /// `FileLedger`, so open it before long work.
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  Codec codec() const { return codec_; }
  /// A name by which a library can write the file in place of this class. Empty for a pipe or a device.
  std::filesystem::path draft_path() const;

  void write(std::string_view text);
  /// Appends what `compress(codec(), text)` returned, which other threads may have worked out.
  void write_frame(std::string_view frame);

  /// Ends the data, and puts everything on the disk. With several outputs, sync all before committing any.
  void sync();
  void commit();

 private:
  void open_draft();
  void flush();
  void append(std::string_view frame);
  void write_bytes(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path path_;
  std::filesystem::path target_;    // the path, past any symbolic link; empty when writing directly
  std::optional<DraftName> draft_;  // none while the file has no name
  Codec codec_;
  XzStream xz_;
  int descriptor_ = -1;
  std::string pending_;
  bool empty_ = true;
  std::size_t unsent_bytes_ = 0;
};

}  // namespace femto::io
