#pragma once

// What the positions of a calorimeter's cells tell of its shape.

#include "femto/pflow/channel_map.hpp"

namespace femto::pflow {

/// Fills in each channel's neighbours within its depth, as docs/pflow-channels.md describes. Throws
/// `RowError` for two at one place.
void find_neighbours(std::span<Channel> channels);

/// How many of a channel's neighbours share an edge with it: 6 if most cells are hexagons, and otherwise 4.
int edges_of_cells(const ChannelMap& map);

/// In cm: CMSSW's for cells of about HCAL's size, and for others the same share of a cell as there.
double usual_shower_sigma(const ChannelMap& map);

}  // namespace femto::pflow
