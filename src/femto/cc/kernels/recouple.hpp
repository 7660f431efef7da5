#pragma once

// Changes the order in which a tensor's angular momenta are coupled, as the Pandya transformation does
// between the particle-particle and particle-hole forms. The coefficients depend on the angular momenta and
// not on the radial numbers, so the host works them out once for each pair of tiles.

#include "femto/compute/view.hpp"

namespace femto::cc {

/// An element's row and column within a tile: the part of a coupled tensor that has one set of angular
/// momenta, and so differs only in the orbits' radial numbers.
struct TilePlace {
  std::uint16_t row, column;
};

struct TileView {
  std::int64_t offset;
  std::uint32_t row_stride;
  std::uint32_t first_place;  ///< of its elements, in a list

  FEMTO_INLINE std::int64_t at(const TilePlace* places, std::size_t element) const {
    const TilePlace place = places[first_place + element];
    return offset + std::int64_t{place.row} * row_stride + place.column;
  }
};

struct TileTerm {
  TileView tile;
  double coefficient;
};

struct TileSum {
  TileView tile;
  std::uint32_t elements, terms;
  std::size_t first_term;
};

/// Adds to each listed tile of `to` a weighted sum of tiles of `from`, with a group for each.
struct Recouple {
  compute::Span<const TileSum> sums;
  compute::Span<const TileTerm> terms;
  compute::Span<const TilePlace> places;
  compute::Span<const double> from;
  compute::Span<double> to;
  double factor;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::cc
