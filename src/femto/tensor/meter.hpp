#pragma once

#include "femto/compute/queue.hpp"
#include "femto/core/timing.hpp"
#include "femto/tensor/config.hpp"

namespace femto::tensor {

/// Keeps a plan's report.
struct Meter {
  double flops = 0, bytes = 0;  ///< of one run
  Report report;

  template <class Work>
  void measure(compute::Queue& queue, const Config& config, Work work) {
    if (config.timed) {
      queue.wait();
      const Stopwatch watch;
      work();
      queue.wait();
      report.seconds += watch.seconds();
    } else {
      work();
    }
    ++report.runs;
    report.flops += flops;
    report.bytes += bytes;
  }
};

}  // namespace femto::tensor
