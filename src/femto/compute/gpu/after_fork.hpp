#pragma once

// No GPU's runtime survives a fork. A child that calls one which its parent has started gets an obscure error
// at best, and hangs or disturbs the parent at worst.

#include "femto/core/error.hpp"
#include "femto/core/fork.hpp"

namespace femto::compute {

inline bool is_gpu_runtime_inherited() {
  static ForkWatch watch;
  return watch.is_inherited();
}

inline void refuse_inherited_gpu_runtime() {
  if (!is_gpu_runtime_inherited()) return;
  throw Error(
      "a GPU does not work in a process that was forked after its parent had used one; start the process "
      "afresh, in Python with multiprocessing.get_context('spawn'), or use the device 'cpu'");
}

}  // namespace femto::compute
