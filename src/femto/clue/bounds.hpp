#pragma once

#include "femto/clue/config.hpp"
#include "femto/clue/device_tables.hpp"
#include "femto/clue/grid.hpp"
#include "femto/clue/points.hpp"
#include "femto/compute/queue.hpp"

namespace femto::clue {

/// Throws `InputError` unless the arrays fit each other and the metric.
template <class T>
void check_shape(const Config& config, const Points<T>& points);

/// The box around rows [begin, end). The same pass throws `RowError` for a value that cannot be clustered.
template <class T>
SetBounds checked_bounds(const Config& config, const Points<T>& points, std::size_t begin, std::size_t end);

/// The same for one set on a device. Its values come to the host only if one of them is at fault.
template <class T>
SetBounds checked_bounds(compute::Queue& queue, const Config& config, const DevicePoints<T>& points);

}  // namespace femto::clue
