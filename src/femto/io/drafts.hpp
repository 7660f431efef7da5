#pragma once

// Where a file system has no nameless files, an output is written under a hidden name until it is whole.

#include <filesystem>

namespace femto::io {

/// A hidden name beside a file. Whatever has that name is removed when this goes, or by `remove_drafts`.
class DraftName {
 public:
  explicit DraftName(const std::filesystem::path& beside);
  ~DraftName();
  DraftName(const DraftName&) = delete;
  DraftName& operator=(const DraftName&) = delete;

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// For a signal handler that is about to end the process.
void remove_drafts() noexcept;

}  // namespace femto::io
