#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "femto/hgcal/detid.hpp"

namespace femto::hgcal {

/// A hit or cluster that is further from its layer in z is of another design.
inline constexpr double same_layer_cm = 1;

/// Corrections to single channels.
struct ChannelFactors {
  std::vector<std::uint32_t> detid;
  std::vector<float> energy;  ///< 0 switches a channel off
  std::vector<float> noise;
  std::filesystem::path file;  ///< where they were read, if anywhere
};

/// The geometry and calibration for one interval of validity. The members are the keys of
/// docs/hgcal-conditions.md.
struct Constants {
  using BySensor = std::array<double, sensor_count>;
  using ByLayer = std::vector<double>;

  BySensor adc_step, tdc_step, tdc_onset, charge_per_mip, noise, collection_efficiency;
  BySensor correction_em, correction_hadronic;
  double toa_step_ns;

  double wafer_width, wafer_pitch;
  std::vector<double> ring_radius;
  int em_layers;
  ByLayer dedx_mev, z_silicon, z_scintillator, r_min, r_max, r_120, r_200, ring_first, ring_last;
  ChannelFactors channels;
  ByLayer first_ring_radius, rotation_deg, shift_y;  ///< may be empty

  /// The 50-layer design.
  static const Constants& built_in();

  /// Throws `InputError` unless every value is in its range and the lists fit each other.
  void check() const;

  int layers() const { return static_cast<int>(dedx_mev.size()); }
  double z(DetId id) const;
  LayerPlacement placement(int layer) const;
  /// Rings count from 1.
  double tile_radius(int layer, int ring) const;

  /// The charge that a TDC count of zero starts from.
  double tdc_base(int sensor) const;
  double gev_per_charge(int layer, int sensor) const;
  double noise_gev(int layer, int sensor) const;
  double correction(int layer, int sensor) const {
    return (layer < em_layers ? correction_em : correction_hadronic)[sensor];
  }
};

/// Constants for ranges of runs.
struct Intervals {
  struct Interval {
    std::int64_t first_run = std::numeric_limits<std::int64_t>::min();
    std::int64_t last_run = std::numeric_limits<std::int64_t>::max();
    Constants constants = Constants::built_in();
  };

  std::string name = "the built-in conditions";
  std::vector<Interval> list = {Interval{}};

  /// Reads a TOML file; what it leaves out stays as built in.
  static Intervals read(const std::filesystem::path& file);

  /// Throws `InputError` if no interval has the run, or if no run is given and it matters.
  const Constants& find(std::optional<std::int64_t> run) const;
};

}  // namespace femto::hgcal
