#pragma once

// A .ftf file as the input of a step, and the field that comes with it.

#include "femto/compute/device.hpp"
#include "femto/io/event_loop.hpp"
#include "femto/tpc/detector.hpp"

namespace femto::tpc {

bool is_frame_file(const std::filesystem::path& file);

/// If the input is a .ftf file, its clusters as a table with the column `bz_kg`; otherwise the input itself.
/// Throws `InputError` for a file with other pad rows than the detector's.
io::TableInput with_frames_decoded(io::TableInput input, const Device& device, const Detector& detector);

/// A table's optional column `bz_kg`, which is the field in which its clusters were taken.
class FieldColumn {
 public:
  FieldColumn(io::TableReader& reader, const Detector& detector);

  /// Throws `RowError` for a row whose field is not the detector's.
  void check(const io::TableEvent& rows) const;

 private:
  const io::TableHeader& header_;
  double bz_kg_;
  std::vector<double> values_;
};

}  // namespace femto::tpc
