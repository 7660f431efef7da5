#pragma once

// A program as a GPU runs it. With a thread for each point, every current would stream through main memory
// again and again. Here a group of threads shares a few points, and keeps their currents in shared memory:
//
// 1. Level by level, a thread works out one state of one current.
// 2. The colour amplitudes are a sparse matrix F times the closings' products. A thread takes one setting of
//    the helicities and a few rows of F, and keeps their sums in registers.
// 3. The colour sum is the dense product U A, where A has a column for each setting. A thread takes one
//    column and a panel of U.
//
// So main memory sees only the momenta and the result.

#include "femto/generate/amplitude/kernels/amplitude.hpp"

namespace femto::generate {

struct CurrentState {
  std::uint32_t node, state;
};

/// The product of two colour components of a closing's currents, with its factor in each colour of a tile.
struct TileTerm {
  static constexpr std::uint32_t colours = 4;

  std::uint32_t a, b;  ///< offsets within a state
  double factors[colours];
};

/// What one closing adds to one tile.
struct TileClosing {
  std::uint32_t closing;
  Range terms;
};

/// The tables that a group needs beside the program's. In the program's own, a node's `entries` are here
/// those of one state, and an instruction's state maps go from the node's states to its operands'.
struct GroupPlan {
  Span<const CurrentState> current_states;
  Span<const Range> levels;  ///< of those
  Span<const Range> tiles;   ///< of `tile_closings`, by sector and tile
  Span<const TileClosing> tile_closings;
  Span<const TileTerm> tile_terms;
  Span<const std::uint32_t> first_factors;  ///< of each panel

  std::uint32_t points;    ///< of a group
  std::uint32_t settings;  ///< of the helicities, whose colour amplitudes are formed at once
  /// After the program's own memory each point has those amplitudes, as [colour][real, imaginary][setting];
  /// the squares, as [panel][setting]; a sum for each setting; and two sums over the passes.
  std::uint32_t amplitudes, squares, sums, point_size;
  /// After the points, so many threads have room for the registers of a routine.
  std::uint32_t workers, work_size;

  FEMTO_INLINE std::size_t values() const {
    return std::size_t{points} * point_size + std::size_t{workers} * work_size;
  }
};

/// `RunProgram` with a group for every `plan.points` rows. It is a template so that only GPUs compile it.
template <bool general>
struct RunProgramInGroups {
  RunProgram whole;
  GroupPlan plan;
  FEMTO_DEVICE void operator()(compute::Group group) const;
};

}  // namespace femto::generate
