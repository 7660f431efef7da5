#include "femto/hgcal/conditions.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/hgcal/kernels/conditions.hpp"

namespace femto::hgcal {
namespace {

constexpr int patterns = ConditionsView::cell_patterns;

std::vector<LayerConstants> layer_table(const Constants& constants, const Geometry& geometry) {
  std::vector<LayerConstants> table(constants.layers());
  for (int layer = 0; layer < constants.layers(); ++layer) {
    LayerConstants& entry = table[layer];
    for (int sensor = 0; sensor < sensor_count; ++sensor) {
      entry.gev_per_charge[sensor] = static_cast<float>(constants.gev_per_charge(layer, sensor));
      entry.noise_gev[sensor] = static_cast<float>(constants.noise_gev(layer, sensor));
      // CMSSW's seed test corrects all silicon as if it were in the electromagnetic section.
      const double factor = constants.correction(layer, sensor) / constants.correction_em[sensor];
      entry.seed_noise_factor[sensor] = sensor == tile_sensor ? 1 : static_cast<float>(factor);
    }
    entry.placement = constants.placement(layer);
    entry.z_scintillator = static_cast<float>(
        constants.z_scintillator[layer] > 0 ? constants.z_scintillator[layer] : constants.z_silicon[layer]);
    entry.ring_first = std::max(1, static_cast<int>(constants.ring_first[layer]));
    entry.ring_last = static_cast<int>(constants.ring_last[layer]);
    if (entry.ring_last > 0) entry.first_ring_radius = constants.tile_radius(layer, entry.ring_first);
  }
  for (const Module& module : geometry.modules()) {
    LayerConstants& entry = table[module.id.layer(constants.em_layers, constants.layers())];
    if (module.id.is_tile() && module.id.ring() == entry.ring_first) entry.first_tile = module.first_channel;
  }
  return table;
}

}  // namespace

Conditions::Conditions(const Device& device, Constants constants)
    : constants_(std::move(constants)), queue_(device.queue()) {
  const Geometry geometry(constants_);
  channels_ = queue_.allocate<Channel>(2 * std::size_t{geometry.channels()});
  upload_tables(geometry);
  std::vector<std::uint16_t> cell_bits(sensor_count * patterns);
  for (int sensor = 0; sensor < sensor_count; ++sensor)
    std::ranges::copy(Geometry::cell_bits(sensor), &cell_bits[sensor * patterns]);
  queue_.launch({.count = 2 * geometry.modules().size(), .grain = 64, .group_size = 96},
                FillChannels{view_, queue_.upload(geometry.modules()), queue_.upload(cell_bits), channels_});
  scale_channels();
  queue_.wait();
}

template <class T>
Span<const T> Conditions::keep(const std::vector<T>& table) {
  const compute::Allocation& memory = tables_.emplace_back(queue_.allocate_bytes(table.size(), sizeof(T)));
  const Span<T> values(reinterpret_cast<T*>(memory.get()), table.size());
  queue_.upload(table, values);
  return values;
}

// Sines and logarithms are taken here, on the host, so that every back end starts from the same bits.
void Conditions::upload_tables(const Geometry& geometry) {
  std::vector<std::uint16_t> rank(tile_sensor * patterns);
  for (int sensor = 0; sensor < tile_sensor; ++sensor) {
    for (std::uint16_t next = 0; const std::uint16_t bits : Geometry::cell_bits(sensor))
      rank[sensor * patterns + bits] = next++;
  }
  std::vector<Point> directions(tiles_per_ring);
  for (int tile = 0; tile < tiles_per_ring; ++tile)
    directions[tile] = {std::cos(tile_phi(tile + 1)), std::sin(tile_phi(tile + 1))};
  std::vector<float> eta;
  for (int layer = 0; layer < constants_.layers(); ++layer) {
    const double z = constants_.z_scintillator[layer];
    for (int ring = 1; ring <= std::ssize(constants_.ring_radius); ++ring)
      eta.push_back(static_cast<float>(std::asinh(z / constants_.tile_radius(layer, ring))));
  }
  view_ = {channels_,
           keep(layer_table(constants_, geometry)),
           keep(geometry.wafer_slots()),
           keep(rank),
           keep(constants_.ring_radius),
           keep(directions),
           keep(eta),
           {constants_.wafer_width, constants_.wafer_pitch},
           {.toa_step_ns = constants_.toa_step_ns},
           constants_.em_layers};
  for (int sensor = 0; sensor < sensor_count; ++sensor) {
    view_.electronics.adc_step[sensor] = constants_.adc_step[sensor];
    view_.electronics.tdc_step[sensor] = constants_.tdc_step[sensor];
    view_.electronics.tdc_base[sensor] = constants_.tdc_base(sensor);
  }
}

void Conditions::scale_channels() {
  const ChannelFactors& factors = constants_.channels;
  if (factors.detid.empty()) return;
  const auto index = queue_.allocate<std::uint32_t>(factors.detid.size());
  queue_.launch(index.size(), LocateChannels{view_, queue_.upload(factors.detid), index});
  std::vector<bool> seen(channels_.size());
  for (std::size_t row = 0; const std::uint32_t place : queue_.download(index)) {
    if (place >= seen.size() || seen[place]) {
      const std::string table = factors.file.empty() ? "the conditions' channels" : factors.file.string();
      throw InputError(fmt::format("{}: row {}: DetId {} {}", table, row, factors.detid[row],
                                   place < seen.size() ? "is there twice" : "is not in the geometry"));
    }
    seen[place] = true;
    ++row;
  }
  queue_.launch(index.size(),
                ScaleChannels{index, queue_.upload(factors.energy), queue_.upload(factors.noise), channels_});
}

}  // namespace femto::hgcal
