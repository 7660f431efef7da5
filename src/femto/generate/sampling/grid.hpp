#pragma once

// How the grids of `GridShape` learn. As in VEGAS (Lepage, J. Comput. Phys. 27, 192 (1978)), the density is a
// product of one for each variable, and each is moved towards the integrand's projection on that variable. It
// has arrived when every knot's share of the weights is its share of the effort.

#include <span>
#include <vector>

#include "femto/generate/sampling/kernels/statistics.hpp"

namespace femto::generate {

std::vector<double> flat_grids(std::size_t count);

/// Effort should go where the weight is. A point that fails the cuts takes only a fraction of the effort of
/// one that passes, so a region is not starved merely because many of its points fail.
double effort(double drawn, double passed);

/// Multiplies the density by the ratio of the weight to the effort at each knot, raised to the exponent.
/// `points` were drawn from the grid.
void adapt_grid(std::span<double> grid, const KnotSums& sums, double points, double exponent);

/// Scales them so that they add up to 1.
void normalise(std::span<double> values);

double sum_of(std::span<const double> values);

}  // namespace femto::generate
