#include "cli/terminal.hpp"

#include <algorithm>
#include <atomic>
#include <csignal>

#include <fmt/format.h>
#include <unistd.h>

#include "femto/core/error.hpp"

namespace femto::cli {
namespace {

std::atomic<bool> interrupted = false;

void exit_interrupted(int /*signal*/) {
  constexpr std::string_view message = "\nfemto: error: interrupted; no output was written\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

// Work that does not notice within two seconds, or before a second Ctrl-C, is ended where it stands.
void request_stop(int signal) {
  if (interrupted.exchange(true)) exit_interrupted(signal);
  alarm(2);
}

std::string duration(double seconds) {
  if (seconds < 100) return fmt::format("{:.0f} s", seconds);
  return seconds < 6000 ? fmt::format("{:.0f} min", seconds / 60) : fmt::format("{:.1f} h", seconds / 3600);
}

}  // namespace

Terminal::Terminal(Voice voice) : voice_(voice), is_terminal_(isatty(STDERR_FILENO) != 0) {
  if (voice == Voice::mute) return;  // such a rank has no files to tidy up
  std::signal(SIGINT, request_stop);
  std::signal(SIGTERM, request_stop);
  std::signal(SIGALRM, exit_interrupted);
  std::signal(SIGXFSZ, SIG_IGN);  // a file-size limit then fails the write, as a full disk does
}

Terminal::~Terminal() { clear_bar(); }

void Terminal::stop_if_interrupted() {
  if (interrupted) throw Interrupted();
}

void Terminal::update(std::string_view task, double fraction_done) {
  stop_if_interrupted();
  if (task != task_) {
    task_ = task;
    since_task_began_.lap();
  }
  if (voice_ != Voice::all || since_shown_.seconds() < (is_terminal_ ? 0.1 : 10)) return;
  since_shown_.lap();
  const double done = fraction_done > 0 ? std::min(fraction_done, 1.0) : 0;
  const double elapsed = since_task_began_.seconds();
  const std::string left =
      done > 0 && elapsed > 1 ? ", " + duration(elapsed * (1 - done) / done) + " left" : "";
  if (is_terminal_) {
    constexpr int width = 30;
    const std::string filled(static_cast<std::size_t>(done * width), '#');
    fmt::print(stderr, "\r{} [{:<{}}] {:3.0f}%{}\x1b[K", task, filled, width, 100 * done, left);
    bar_shown_ = true;
  } else {
    fmt::print(stderr, "{}: {:.0f}%{}\n", task, 100 * done, left);
  }
}

void Terminal::note(std::string_view text) {
  if (voice_ != Voice::all) return;
  clear_bar();
  fmt::print(stderr, "note: {}\n", text);
}

void Terminal::warn(std::string_view text) {
  if (voice_ == Voice::mute) return;
  clear_bar();
  fmt::print(stderr, "warning: {}\n", text);
}

void Terminal::clear_bar() {
  if (std::exchange(bar_shown_, false)) std::fputs("\r\x1b[K", stderr);
}

}  // namespace femto::cli
