#pragma once

#include <string>

#include "femto/core/progress.hpp"
#include "femto/core/timing.hpp"

namespace femto::cli {

/// Progress on standard error: a bar on a terminal, occasional lines in a log. While one exists, Ctrl-C and
/// termination requests make `update` throw `Interrupted`, so that destructors tidy up.
class Terminal final : public Progress {
 public:
  enum class Voice { all, warnings, mute };

  explicit Terminal(Voice voice);
  ~Terminal() override;

  void update(std::string_view task, double fraction_done) override;
  void note(std::string_view text) override;
  void warn(std::string_view text) override;

  void clear_bar();
  static void stop_if_interrupted();

 private:
  Voice voice_;
  bool is_terminal_;
  bool bar_shown_ = false;
  std::string task_;
  Stopwatch since_task_began_;
  Stopwatch since_shown_;
};

}  // namespace femto::cli
