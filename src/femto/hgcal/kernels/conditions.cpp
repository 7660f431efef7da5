#include "femto/hgcal/kernels/conditions.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::hgcal {

FEMTO_DEVICE void FillChannels::operator()(compute::Group group) const {
  const bool minus_z = group.index() >= modules.size();
  const Module module = modules[group.index() - (minus_z ? modules.size() : 0)];
  const DetId first = minus_z ? module.id.at_minus_z() : module.id;
  const int side = cells_per_side(first.sensor());
  const std::size_t start = module.first_channel + (minus_z ? channels.size() / 2 : 0);
  const Span<const std::uint16_t> cells = cell_bits.slice(first.sensor() * ConditionsView::cell_patterns,
                                                          first.is_tile() ? tiles_per_ring : 3 * side * side);
  if (first.is_tile()) {
    group.for_each(cells.size(), [&](std::size_t i) {
      channels[start + i] = conditions.work_out({first.bits | cells[i]});
    });
    return;
  }
  // The same as `work_out`, with what a wafer's cells share taken out of the loop.
  const Channel shared = conditions.work_out(first);
  const Point centre = conditions.lattice.wafer_centre(first.wafer_u(), first.wafer_v());
  const WaferLattice lattice = conditions.lattice;
  const LayerPlacement placement = conditions.layers[conditions.layer(first)].placement;
  const Span<Channel> own = channels.slice(start, cells.size());
  group.for_each(cells.size(), [&](std::size_t i) {
    const Point point = placement.place(
        lattice.cell_centre(centre, first.sensor(), DetId{cells[i]}.cell_u(), DetId{cells[i]}.cell_v()));
    own[i] = {static_cast<float>(minus_z ? 0 - point.x : point.x), static_cast<float>(point.y),
              shared.gev_per_charge, shared.noise_gev};
  });
}
FEMTO_KERNEL(FillChannels);

FEMTO_DEVICE void LocateChannels::operator()(compute::Item item) const {
  index[item.index] = conditions.index({detid[item.index]});
}
FEMTO_KERNEL(LocateChannels);

FEMTO_DEVICE void ScaleChannels::operator()(compute::Item item) const {
  channels[index[item.index]].gev_per_charge *= energy_factor[item.index];
  channels[index[item.index]].noise_gev *= noise_factor[item.index];
}
FEMTO_KERNEL(ScaleChannels);

}  // namespace femto::hgcal
