#pragma once

#include "femto/clue/config.hpp"
#include "femto/clue/points.hpp"
#include "femto/clue/stages.hpp"
#include "femto/compute/algorithm_shape.hpp"

namespace femto::clue {

/// Clusters weighted points by CLUE, which docs/clue.md defines. `T` is float or double.
class Clusterer : public compute::Configured<Config> {
 public:
  /// Throws `InputError` for a setting outside its range.
  Clusterer(Device device, Config config);

  /// Throws `RowError` for a value that is not finite or is outside its range.
  template <class T>
  Clustering<T> operator()(const Points<T>& points) const {
    Clustering<T> result;
    (*this)(points, result);
    return result;
  }
  /// The same, reusing the result's memory.
  template <class T>
  void operator()(const Points<T>& points, Clustering<T>& result) const;

  /// The same for one set in device memory, on a queue of the caller's. It waits only to check the values.
  /// `Queue::for_each` lets many sets share their launches.
  template <class T>
  Labels<T> operator()(Queue& queue, const DevicePoints<T>& points) const;

 private:
  compute::SharedQueue queue_;
};
static_assert(compute::Algorithm<Clusterer, Config, Points<float>>);

}  // namespace femto::clue
