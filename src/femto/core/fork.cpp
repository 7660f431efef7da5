#include "femto/core/fork.hpp"

#include <pthread.h>

namespace femto {
namespace {

// The forks between the process that loaded femto and this one. Asking for the process id instead would cost
// each launch a system call.
std::atomic<int> forks_since_loading = 0;
[[maybe_unused]] const int counts_forks = pthread_atfork(nullptr, nullptr, [] { ++forks_since_loading; });

}  // namespace

bool ForkWatch::is_inherited() {
  if (generation_ == not_started) generation_ = forks_since_loading.load();
  return generation_ != forks_since_loading;
}

}  // namespace femto
