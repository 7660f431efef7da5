#include "cli/terminal.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <unistd.h>

namespace femto::cli {
namespace {

constexpr double seconds_between_bars = 0.1, seconds_between_log_lines = 10;

std::string duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Terminal::Terminal(Voice voice) : voice_(voice), is_terminal_(isatty(STDERR_FILENO) != 0) {
  if (voice != Voice::mute) catch_stop_requests();  // a mute rank has no files to tidy up
  if (voice == Voice::all) watcher_ = std::thread([this] { show_signs_of_life(); });
}

Terminal::~Terminal() {
  clear_bar();
  if (!watcher_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    has_ended_ = true;
  }
  ending_.notify_one();
  watcher_.join();
}

// It waits a little longer than `update` does, so that work which reports often never sees it.
void Terminal::show_signs_of_life() {
  const double longest_silence = is_terminal_ ? 2 : 1.2 * seconds_between_log_lines;
  std::unique_lock lock(mutex_);
  while (!ending_.wait_for(lock, std::chrono::milliseconds(500), [this] { return has_ended_; })) {
    if (since_shown_.seconds() < longest_silence) continue;
    show_status(fmt::format("{}: still working after {}", task_.empty() ? "femto" : task_,
                            duration(since_start_.seconds())));
  }
}

void Terminal::update(std::string_view task, double fraction_done) {
  stop_if_interrupted();
  if (voice_ != Voice::all) return;
  const std::lock_guard lock(mutex_);
  if (task != task_) {
    task_ = task;
    since_task_began_.lap();
  }
  if (since_shown_.seconds() < (is_terminal_ ? seconds_between_bars : seconds_between_log_lines)) return;
  const double done = fraction_done > 0 ? std::min(fraction_done, 1.0) : 0;
  const double elapsed = since_task_began_.seconds();
  const std::string left =
      done > 0 && elapsed > 1 ? ", " + duration(elapsed * (1 - done) / done) + " left" : "";
  constexpr int width = 30;
  const std::string filled(static_cast<std::size_t>(done * width), '#');
  show_status(is_terminal_ ? fmt::format("{} [{:<{}}] {:3.0f}%{}", task, filled, width, 100 * done, left)
                           : fmt::format("{}: {:.0f}%{}", task, 100 * done, left));
}

void Terminal::note(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (voice_ == Voice::all) show_line(fmt::format("note: {}\n", text));
}

void Terminal::warn(std::string_view text) {
  const std::lock_guard lock(mutex_);
  if (voice_ == Voice::mute || std::ranges::count(warnings_, text) > 0) return;
  warnings_.emplace_back(text);
  show_line(fmt::format("warning: {}\n", text));
}

void Terminal::clear_bar() {
  const std::lock_guard lock(mutex_);
  show_line("");
}

void Terminal::show_status(const std::string& status) {
  write_to_standard_error(is_terminal_ ? "\r" + status + "\x1b[K" : status + "\n");
  bar_shown_ = is_terminal_;
  since_shown_.lap();
}

void Terminal::show_line(const std::string& line) {
  write_to_standard_error(std::exchange(bar_shown_, false) ? "\r\x1b[K" + line : line);
  if (!line.empty()) since_shown_.lap();
}

}  // namespace femto::cli
