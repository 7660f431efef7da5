#include "femto/io/output_file.hpp"

#include <cerrno>
#include <climits>
#include <cstring>
#include <tuple>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "femto/core/error.hpp"
#include "femto/io/file_ledger.hpp"

namespace femto::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t frame_bytes = 1 << 20, write_back_bytes = 8 << 20;

// The second test holds for root too, whom `access` lets write anything.
bool is_write_protected(const fs::path& file, const struct stat& status) {
  return (access(file.c_str(), W_OK) != 0 && errno != EROFS) ||
         (status.st_mode & (S_IWUSR | S_IWGRP | S_IWOTH)) == 0;
}

// As far as the file system and the user's rights allow: only root can give a file away.
void copy_permissions(const struct stat& from, int descriptor) {
  if (fchown(descriptor, from.st_uid, from.st_gid) != 0)
    std::ignore = fchown(descriptor, static_cast<uid_t>(-1), from.st_gid);
  fchmod(descriptor, from.st_mode & ACCESSPERMS);
}

}  // namespace

bool is_standard_output(const fs::path& file) {
  return file == "-" || file == "/dev/stdout" || file == "/dev/fd/1" || file == "/proc/self/fd/1";
}

OutputFile::OutputFile(fs::path path) : path_(std::move(path)), codec_(codec_for_name(path_)) {
  FileLedger::before_writing(path_);
  std::error_code ignored;
  if (is_standard_output(path_) || path_ == "/dev/stderr") {
    // Where the shell has pointed it at a file, replacing that file would lose what `>>` was to keep.
    descriptor_ = fcntl(is_standard_output(path_) ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!path_.has_filename() || path_.filename().native().size() > NAME_MAX) {
    errno = path_.has_filename() ? ENAMETOOLONG : ENOENT;
  } else {
    open_draft();
  }
  if (descriptor_ < 0)
    throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

void OutputFile::open_draft() {
  target_ = link_target(path_);
  struct stat older{};
  const bool replaces = stat(target_.c_str(), &older) == 0;
  if (!replaces && errno != ENOENT) return;
  if (replaces && is_write_protected(target_, older))
    throw InputError(fmt::format("cannot write {}: it is write-protected", path_.string()));
  // A file with no name leaves nothing behind even if the process is killed. Not every file system has them.
  if (access("/proc/self/fd", F_OK) == 0)
    descriptor_ = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ < 0)
    descriptor_ = open(draft_.emplace(target_).path().c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
  if (descriptor_ >= 0 && replaces) copy_permissions(older, descriptor_);
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
}

fs::path OutputFile::draft_path() const {
  if (target_.empty()) return {};
  return draft_ ? draft_->path() : fs::path(fmt::format("/proc/self/fd/{}", descriptor_));
}

void OutputFile::write(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= frame_bytes) flush();
}

void OutputFile::write_frame(std::string_view frame) {
  if (!pending_.empty()) flush();
  append(frame);
}

void OutputFile::sync() {
  if (!pending_.empty() || empty_) flush();
  write_bytes(xz_.finish());
  if (!target_.empty() && fdatasync(descriptor_) != 0) fail();
}

void OutputFile::commit() {
  sync();
  // `linkat` replaces nothing, so a nameless file gets a hidden name first.
  if (!target_.empty() && !draft_) {
    const fs::path nameless = draft_path();
    if (linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, draft_.emplace(target_).path().c_str(),
               AT_SYMLINK_FOLLOW) != 0)
      fail();
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (draft_ && rename(draft_->path().c_str(), target_.c_str()) != 0) fail();
  draft_.reset();
}

void OutputFile::flush() { append(compress(codec_, std::exchange(pending_, {}))); }

void OutputFile::append(std::string_view frame) {
  write_bytes(codec_ == Codec::xz ? xz_.append(frame) : frame);
}

void OutputFile::write_bytes(std::string_view bytes) {
  empty_ = false;
  unsent_bytes_ += bytes.size();
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  // The disk can work meanwhile, rather than all at the end. `sync` reports any failure.
  if (!target_.empty() && unsent_bytes_ >= write_back_bytes) {
    sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
    unsent_bytes_ = 0;
  }
}

void OutputFile::fail() const {
  throw Error(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

}  // namespace femto::io
