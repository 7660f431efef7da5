#pragma once

#include "femto/clue/config.hpp"
#include "femto/clue/points.hpp"
#include "femto/clue/stages.hpp"
#include "femto/compute/device.hpp"

namespace femto::clue {

/// Clusters weighted points by CLUE, which docs/clue.md defines. `T` is float or double.
/// It keeps device memory from call to call, and one thread calls it at a time.
class Clusterer {
 public:
  /// Throws `InputError` for a setting outside its range.
  Clusterer(Device device, Config config);

  const Device& device() const { return device_; }
  const Config& config() const { return config_; }

  /// Throws `RowError` for a value that is not finite or is outside its range.
  template <class T>
  Clustering<T> operator()(const Points<T>& points) {
    Clustering<T> result;
    (*this)(points, result);
    return result;
  }
  /// The same, reusing the result's memory.
  template <class T>
  void operator()(const Points<T>& points, Clustering<T>& result);

  /// The same for one set in device memory, on a queue of the caller's. It waits only to check the values,
  /// and any thread may call it. `Queue::for_each` lets many sets share their launches.
  template <class T>
  Labels<T> operator()(Queue& queue, const DevicePoints<T>& points) const;

 private:
  Device device_;
  Config config_;
  compute::Queue queue_;
};

}  // namespace femto::clue
