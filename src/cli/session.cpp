#include "cli/session.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <vector>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cli {

Session::Session(CommonFlags flags, Ranks ranks, bool data_on_standard_output)
    : flags_(std::move(flags)),
      ranks_(std::move(ranks)),
      data_on_standard_output_(data_on_standard_output),
      terminal_(!is_first_rank() ? Terminal::Voice::mute
                : flags_.quiet   ? Terminal::Voice::warnings
                                 : Terminal::Voice::all) {
  if (flags_.repeat < 1) throw InputError("--repeat must be at least 1");
  if (flags_.threads && (*flags_.threads < 1 || *flags_.threads > ThreadPool::max_threads)) {
    throw InputError("--threads must be between 1 and " + std::to_string(ThreadPool::max_threads));
  }
}

const Device& Session::device() {
  if (!device_) {
    device_.emplace(flags_.device,
                    compute::DeviceOptions{.threads = static_cast<int>(flags_.threads.value_or(0)),
                                           .ranks = ranks_,
                                           .job_core_seconds = job_core_seconds_ * flags_.repeat});
    if (!device_->note().empty()) terminal_.note(device_->note());
  }
  return *device_;
}

void Session::measure(const std::function<Timing(bool)>& computation) {
  device();
  set_saving_results(false);
  std::vector<std::pair<double, StageTimes>> runs;
  for (int run = 1; run <= flags_.repeat; ++run) {
    stop_if_interrupted();
    const Stopwatch watch;
    Timing timing = computation(run == flags_.repeat);
    runs.emplace_back(watch.seconds() - timing.io_seconds, std::move(timing.stages));
  }
  std::ranges::sort(runs, {}, [](const auto& run) { return run.first; });
  std::tie(compute_seconds_, stages_) = runs[(runs.size() - 1) / 2];
  set_saving_results(true);
}

void Session::measure_stages(const std::function<StageTimes(bool)>& computation) {
  measure([&](bool is_last) {
    const Stopwatch watch;
    const StageTimes stages = computation(is_last);
    return Timing{stages, watch.seconds() - stages.total()};
  });
}

void Session::require_rereadable(const std::string& input_file) const {
  std::error_code ignored;
  if (flags_.repeat > 1 && std::filesystem::is_other(input_file, ignored))
    throw InputError("--repeat reads " + input_file + " again, so it cannot be a pipe");
}

void Session::print(std::string_view text) {
  if (data_on_standard_output_) return terminal_.note(std::string(trim(text)));
  terminal_.clear_bar();
  if (!flags_.json && is_first_rank()) std::fwrite(text.data(), 1, text.size(), stdout);
}

void Session::finish() {
  terminal_.clear_bar();
  if (flags_.json && is_first_rank()) {
    summary_["device"] = device().name();
    summary_["threads"] = device().threads().size();
    if (ranks_.size() > 1) summary_["ranks"] = ranks_.size();
    summary_["compute_seconds"] = compute_seconds_;
    summary_["stages"] = nlohmann::ordered_json::object();
    for (const auto& [stage, seconds] : stages_.entries()) summary_["stages"][stage] = seconds;
    if (!device().info().runs_on_host()) {
      const auto [launches, waits, allocations] = device().counts();
      summary_["device_counts"] = {{"launches", launches}, {"waits", waits}, {"allocations", allocations}};
    }
    summary_["warnings"] = terminal_.warnings();
    std::puts(summary_.dump(2, ' ', false, nlohmann::ordered_json::error_handler_t::replace).c_str());
  }
  if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
    throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
  }
}

}  // namespace femto::cli
