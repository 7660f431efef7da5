#pragma once

#include <cstddef>

namespace femto::compute {

/// The thresholds of the GPU back ends. They are estimates, which no real GPU has tuned yet, so the
/// environment variable FEMTO_GPU_TUNING can set them, as in `convoy_tasks=64,convoys_in_flight=2`.
/// scripts/check-gpu sweeps each one. None changes a result by more than rounding.
struct GpuTuning {
  /// A convoy takes events until it has this many tasks or rows.
  std::size_t convoy_tasks = 256;
  std::size_t convoy_rows = std::size_t{1} << 24;
  /// Convoys or batches at once, each on its own thread: one copies in, one computes, one copies out.
  std::size_t convoys_in_flight = 3;
  /// Smaller transfers of a convoy share one copy. This many bytes take about as long as a call does.
  std::size_t lone_transfer_bytes = std::size_t{64} << 10;
  /// The generator's batch. An H100 holds 270,000 threads, and half of the points may fail the cuts.
  std::size_t batch_points = std::size_t{1} << 20;
  /// An amplitude goes to groups of threads if a point's currents take more than this. Below it, those of all
  /// resident threads fit in an H100's second-level cache.
  std::size_t amplitude_lone_bytes = 1024;
  /// Such a group takes as many points as fit in this much shared memory, and has this many threads.
  std::size_t amplitude_shared_bytes = std::size_t{48} << 10;
  std::size_t amplitude_threads = 128;

  /// Throws `InputError` for an unknown name, or a value that is not a positive whole number.
  static GpuTuning from_environment();
};

}  // namespace femto::compute
