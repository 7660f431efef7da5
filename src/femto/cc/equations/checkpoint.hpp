#pragma once

#include "femto/cc/equations/checkpoint_file.hpp"
#include "femto/cc/equations/diis.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

/// Saves and resumes one solution's state. All ranks call it together, and the first has the file. With an
/// empty path it does nothing.
class Checkpoint {
 public:
  /// Throws `InputError` if the file could not be written.
  Checkpoint(Ranks ranks, std::filesystem::path file, std::optional<double> interval, CheckpointHeader start);

  /// The scheme of the amplitudes in a file, unless there is none.
  static std::optional<Scheme> scheme_in(const Ranks& ranks, const std::filesystem::path& file);

  /// Takes the file's state, unless there is none or its run had gone astray. Throws `InputError` if it is
  /// damaged, or belongs to another problem.
  void resume(compute::Queue& queue, Diis& diis, Progress& progress);
  void save(compute::Queue& queue, const Diis& diis);
  void save_if_due(compute::Queue& queue, const Diis& diis);

  /// Spent on the file so far.
  double seconds() const { return seconds_; }
  const std::filesystem::path& file() const { return file_; }

  /// What is saved beside the arrays.
  CheckpointHeader state;

 private:
  Ranks ranks_;
  std::filesystem::path file_;
  std::optional<double> interval_;
  Stopwatch since_saved_;
  double last_took_ = 0, seconds_ = 0;
};

}  // namespace femto::cc
