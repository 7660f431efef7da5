#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "cli/signals.hpp"
#include "femto/core/progress.hpp"
#include "femto/core/timing.hpp"

namespace femto::cli {

/// Progress on standard error: a bar on a terminal, occasional lines in a log. A thread of its own shows a
/// sign of life during a step that reports nothing. `update` throws `Interrupted` after a request to stop.
class Terminal final : public Progress {
 public:
  enum class Voice { all, warnings, mute };

  explicit Terminal(Voice voice);
  ~Terminal() override;

  void update(std::string_view task, double fraction_done) override;
  void note(std::string_view text) override;
  void warn(std::string_view text) override;

  /// Each once, in their order.
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Makes room for other text on the terminal.
  void clear_bar();

 private:
  void show_signs_of_life();
  // These need the lock.
  void show_status(const std::string& status);
  void show_line(const std::string& line);

  Voice voice_;
  bool is_terminal_;
  std::vector<std::string> warnings_;

  std::mutex mutex_;  // for the rest
  std::condition_variable ending_;
  bool has_ended_ = false;
  bool bar_shown_ = false;
  std::string task_;
  Stopwatch since_start_, since_task_began_, since_shown_;
  std::thread watcher_;
};

}  // namespace femto::cli
