#pragma once

// A .ftf file as the input of a step.

#include "femto/compute/device.hpp"
#include "femto/io/table_reader.hpp"
#include "femto/tpc/detector.hpp"

namespace femto::tpc {

bool is_frame_file(const std::filesystem::path& file);

/// If the input is a .ftf file, its clusters as a table; otherwise the input itself.
/// Throws `InputError` for a file with other pad rows or another field than the detector's.
io::TableInput with_frames_decoded(io::TableInput input, const Device& device, const Detector& detector);

}  // namespace femto::tpc
