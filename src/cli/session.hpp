#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

#include "cli/terminal.hpp"
#include "femto/compute/device.hpp"
#include "femto/core/timing.hpp"

namespace femto::cli {

struct CommonFlags {
  std::string device = "auto";
  std::optional<std::int64_t> threads;
  bool json = false;
  int repeat = 1;
  bool quiet = false;
  bool no_mpi = false;
};

/// What one run of a computation tells the session.
struct Timing {
  StageTimes stages;
  double io_seconds = 0;  ///< spent on files within the run, and so not counted
};

/// What every command has while it runs: its device, its progress display, and its two kinds of result.
class Session {
 public:
  Session(CommonFlags flags, Ranks ranks, bool data_on_standard_output);

  /// Only the first rank prints, and only it should write files.
  bool is_first_rank() const { return ranks_.rank() == 0; }

  /// Tells `--device auto` roughly how long one core would take. It counts only before the device is first
  /// used.
  void expect_work(double core_seconds) { job_core_seconds_ += core_seconds; }
  const Device& device();
  Progress& progress() { return terminal_; }

  /// Runs the computation `--repeat` times, and keeps the times of the median run. `is_last` tells the run
  /// whose results are to be written. Once that has ended, a request to stop no longer throws them away.
  void measure(const std::function<Timing(bool is_last)>& computation);
  /// The same for a computation that reads and writes files between its stages, which alone are counted.
  void measure_stages(const std::function<StageTimes(bool is_last)>& computation);
  /// For a computation that reads its input itself.
  void require_rereadable(const std::string& input_file) const;
  double compute_seconds() const { return compute_seconds_; }

  /// Writes whole lines to standard output, unless `--json` is given. If one of the command's outputs goes
  /// there, they become a note.
  void print(std::string_view text);
  void print_line(const std::string& line) { print(line + "\n"); }
  /// The object that `--json` prints.
  nlohmann::ordered_json& summary() { return summary_; }

  void finish();

 private:
  CommonFlags flags_;
  Ranks ranks_;
  bool data_on_standard_output_;
  Terminal terminal_;
  std::optional<Device> device_;
  nlohmann::ordered_json summary_ = nlohmann::ordered_json::object();
  double job_core_seconds_ = 0;
  double compute_seconds_ = 0;
  StageTimes stages_;
};

}  // namespace femto::cli
