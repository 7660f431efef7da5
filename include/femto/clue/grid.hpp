#pragma once

// The search grid. A point's cell is one number, with the digits of its axes in mixed radix. Points are
// sorted by it and only occupied cells exist, so memory does not depend on how sparse they are.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "femto/clue/config.hpp"

namespace femto::clue {

inline constexpr std::size_t max_grid_axes = 6;

/// A box around one set of points. Points outside it are still clustered correctly, only more slowly, unless
/// they are outside along a periodic coordinate.
struct SetBounds {
  std::size_t points = 0;  ///< may be an estimate
  std::array<double, max_dimensions> low{};
  std::array<double, max_dimensions> high{};
  std::array<double, max_dimensions> max_uncertainty{};  ///< for the Mahalanobis distance
};

struct GridAxis {
  enum class Ends : std::uint8_t {
    open,
    periodic,
    folded,  ///< too long for the cell number's bits, so cells that are `cells` apart share a digit
  };

  double origin = 0;
  double cells_per_unit = 0;     ///< of the coordinate
  float cells_per_distance = 0;  ///< of the metric, rounded up
  float slack = 0;               ///< in cells, for the rounding of positions
  std::uint32_t cells = 1;
  std::uint32_t stride = 1;
  std::uint32_t radix = 1;
  std::uint8_t coordinate = 0;
  Ends ends = Ends::open;
};

/// A grid for each set. It depends on that set alone, and with it the order of every sum.
struct GridPlan {
  /// `epsilon` is that of the type in which distances are computed.
  GridPlan(const Config& config, std::size_t dimensions, double epsilon);
  void add_set(const SetBounds& bounds);

  std::size_t sets() const { return axes.size() / axes_per_set; }

  std::size_t axes_per_set;
  std::vector<GridAxis> axes;  ///< the first of a set is its finest, along which neighbours are contiguous
  int cell_bits = 0;

 private:
  const Config& config_;
  std::size_t dimensions_;
  double epsilon_;
};

}  // namespace femto::clue
