#pragma once

#include <vector>

#include "femto/cc/files/force_file.hpp"
#include "femto/cc/files/number_stream.hpp"
#include "femto/core/error.hpp"

namespace femto::cc {

/// Goes through a file without indices by blocks of numbers, of which only some are wanted.
class ElementReader {
 public:
  ElementReader(const ForceFile& file, std::string_view task, Progress& progress)
      : file_(file), stream_(file.numbers()), task_(task), progress_(progress) {}

  void skip(std::size_t count) {
    skipped_ += count;
    if (skipped_ > between_updates) catch_up();
  }
  /// The values last until the next call.
  std::span<const double> read(std::size_t count) {
    catch_up();
    values_.resize(count);
    if (!stream_.read(values_)) fail_at_end();
    return values_;
  }
  /// Unless that is known, checks that the whole file has the count of numbers that its limits need.
  void finish() {
    if (!file_.is_counted) file_.require_count(stream_, progress_);
  }

 private:
  static constexpr std::uint64_t between_updates = 1 << 20;

  void catch_up() {
    stream_.skip(std::exchange(skipped_, 0));
    if (stream_.count() < next_update_) return;
    next_update_ = stream_.count() + between_updates;
    progress_.update(task_, stream_.fraction_read());
  }
  [[noreturn]] void fail_at_end() {
    file_.require_count(stream_, progress_);
    throw InputError(file_.path.string() + ": the file changed while it was read");
  }

  const ForceFile& file_;
  NumberStream stream_;
  std::string_view task_;
  Progress& progress_;
  std::vector<double> values_;
  std::uint64_t skipped_ = 0, next_update_ = 0;
};

}  // namespace femto::cc
