#include "femto/io/output_file.hpp"

#include <cerrno>
#include <climits>
#include <cstring>
#include <random>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include "femto/core/error.hpp"

namespace femto::io {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t frame_bytes = 1 << 20, write_back_bytes = 8 << 20;

fs::path hidden_name_beside(const fs::path& file) {
  return file.parent_path() / fmt::format(".femto-{}-{:08x}.part", getpid(), std::random_device{}());
}

}  // namespace

bool is_standard_output(const fs::path& file) {
  return file == "-" || file == "/dev/stdout" || file == "/dev/fd/1" || file == "/proc/self/fd/1";
}

OutputFile::OutputFile(fs::path path, Writer writer) : path_(std::move(path)), codec_(codec_for_name(path_)) {
  std::error_code ignored;
  if (is_standard_output(path_) || path_ == "/dev/stderr") {
    // Where the shell has pointed it at a file, replacing that file would lose what `>>` was to keep.
    descriptor_ = fcntl(is_standard_output(path_) ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
  } else if (fs::exists(path_, ignored) && !fs::is_regular_file(path_, ignored)) {
    descriptor_ = open(path_.c_str(), O_WRONLY | O_CLOEXEC);
  } else if (!path_.has_filename() || path_.filename().native().size() > NAME_MAX) {
    errno = path_.has_filename() ? ENAMETOOLONG : ENOENT;
  } else {
    target_ = fs::weakly_canonical(fs::absolute(path_), ignored);
    // A file with no name leaves nothing behind even if the process is killed. Not every file system has
    // them.
    if (writer == Writer::self && fs::exists("/proc/self/fd", ignored)) {
      descriptor_ = open(target_.parent_path().c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
    }
    if (descriptor_ < 0) {
      temporary_ = hidden_name_beside(target_);
      descriptor_ = open(temporary_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    }
  }
  if (descriptor_ < 0)
    throw InputError(fmt::format("cannot write {}: {}", path_.string(), std::strerror(errno)));
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_.empty()) unlink(temporary_.c_str());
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
  if (!target_.empty() && temporary_.empty()) {
    const fs::path name = hidden_name_beside(target_);
    const std::string self = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, self.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) != 0) fail();
    temporary_ = name;
  }
  if (close(std::exchange(descriptor_, -1)) != 0) fail();
  if (!target_.empty() && rename(temporary_.c_str(), target_.c_str()) != 0) fail();
  temporary_.clear();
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
