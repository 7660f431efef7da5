#include "cli/signals.hpp"

#include <atomic>
#include <csignal>
#include <cstdio>
#include <tuple>

#include <fcntl.h>
#include <unistd.h>

#include "femto/core/error.hpp"
#include "femto/io/drafts.hpp"

namespace femto::cli {
namespace {

std::atomic<bool> interrupted = false, saving_results = false;

[[noreturn]] void exit_interrupted() {
  io::remove_drafts();
  // A terminal that is stopped, or a pipe that nobody reads, must not hold up the exit.
  std::signal(SIGALRM, SIG_DFL);
  alarm(1);
  constexpr std::string_view message = "\nfemto: error: interrupted; no unfinished output was written\n";
  std::ignore = write(STDERR_FILENO, message.data(), message.size());
  _exit(1);
}

void lose_patience(int /*signal*/) {
  if (!saving_results) exit_interrupted();
}

// The system repeats SIGXCPU every second, and both the terminal and the shell send SIGHUP.
void request_stop(int signal) {
  constexpr unsigned seconds_to_notice = 2;
  if (!interrupted.exchange(true)) {
    alarm(seconds_to_notice);
  } else if (signal == SIGINT || signal == SIGTERM) {
    exit_interrupted();
  }
}

void crash_tidily(int signal) {
  io::remove_drafts();
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

// One that is ignored, as under nohup, or that a library has taken, stays as it is.
void catch_if_default(int signal, void (*handler)(int)) {
  struct sigaction before{};
  if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler == SIG_DFL) std::signal(signal, handler);
}

}  // namespace

void guard_standard_streams() {
  // Opened the wrong way round, so that using them still fails.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void write_to_standard_error(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void catch_stop_requests() {
  std::signal(SIGALRM, lose_patience);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, request_stop);
  for (const int signal : {SIGHUP, SIGXCPU, SIGUSR1, SIGUSR2}) catch_if_default(signal, request_stop);
  for (const int signal : {SIGQUIT, SIGABRT, SIGBUS, SIGSEGV}) catch_if_default(signal, crash_tidily);
}

void stop_if_interrupted() {
  if (interrupted) throw Interrupted();
}

void set_saving_results(bool is_saving) { saving_results = is_saving; }

}  // namespace femto::cli
