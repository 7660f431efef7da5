#pragma once

#include <map>
#include <optional>

#include "femto/io/event_loop.hpp"
#include "femto/tpc/detector.hpp"

namespace femto::tpc {

/// A helix that other detectors have measured, from where it enters the gas. It is in the global frame.
struct ReferenceTrack {
  double x, y, z, phi, tgl, q_over_pt, t0_bins;

  struct Passage {
    double y, z;
    double tan_phi, dz_dx;
    double path;  ///< transverse
  };
  /// Where it passes a local x of a sector on its way out, unless it is steep there or turns before.
  std::optional<Passage> passage(const Detector& detector, int sector, double local_x) const;
};

/// Those of a whole table, which has the columns of femto's tracks or of a simulation's particles.
class ReferenceTracks {
 public:
  /// `events` are the columns that name the events of the clusters, which this table needs too.
  ReferenceTracks(const io::TableInput& input, const Detector& detector, io::EventColumns events);

  std::span<const ReferenceTrack> of(const io::TableEvent& event) const;

 private:
  std::map<std::pair<std::int64_t, std::int64_t>, std::vector<ReferenceTrack>> by_run_and_event_;
};

}  // namespace femto::tpc
