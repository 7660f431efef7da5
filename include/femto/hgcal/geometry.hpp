#pragma once

#include <optional>
#include <span>
#include <vector>

#include "femto/hgcal/constants.hpp"

namespace femto::hgcal {

/// A wafer or a ring of tiles, whose channels are consecutive in the conditions.
struct Module {
  DetId id;  ///< at +z, without the bits of the cell or tile
  std::uint32_t first_channel;
};

/// Which channels exist, and their order in one endcap: by layer, then wafers before rings, then by cell.
class Geometry {
 public:
  static constexpr int wafers_across = 2 * max_wafer_index + 1;

  /// The constants must outlive it.
  explicit Geometry(const Constants& constants);

  const std::vector<Module>& modules() const { return modules_; }
  /// In one endcap. A wafer at an edge counts in full.
  std::uint32_t channels() const { return channels_; }

  /// The low bits of the identifiers of a module's channels, in order.
  static std::span<const std::uint16_t> cell_bits(int sensor);
  /// Whether the channel's centre lies between its layer's radial limits.
  bool is_within_limits(DetId id) const;

  /// The channel that covers a point of a layer at +z, if any does.
  std::optional<DetId> channel_at(int layer, Point point) const;

  FEMTO_INLINE static std::size_t wafer_slot(int layer, int u, int v) {
    return (layer * wafers_across + u + max_wafer_index) * wafers_across + v + max_wafer_index;
  }
  /// For each `wafer_slot`, the wafer there; its identifier is zero if there is none.
  const std::vector<Module>& wafer_slots() const { return wafer_slots_; }

 private:
  void add_wafer(int layer, int u, int v);
  std::optional<DetId> cell_at(int layer, Point point) const;

  const Constants& constants_;
  WaferLattice lattice_;
  std::vector<LayerPlacement> placements_;
  std::vector<Module> modules_;
  std::vector<Module> wafer_slots_;
  std::uint32_t channels_ = 0;
};

}  // namespace femto::hgcal
