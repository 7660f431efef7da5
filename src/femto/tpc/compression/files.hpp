#pragma once

// Compression from file to file, a frame at a time. A writer may be null.

#include "femto/tpc/compression/frame_file.hpp"
#include "femto/tpc/files.hpp"

namespace femto::tpc {

struct CompressionJob {
  io::TableInput input;  ///< digits or packed clusters
  Detector detector;
  Calibration calibration;
  bool truncate = false;
  Rejection rejection = Rejection::none;
  bool use_tracks = true;
  bool insists_on_pads = false;  ///< clusters, to which the pads' calibration cannot apply, are then an error
};

/// Sums over the frames of a file.
struct CompressionReport {
  FileReport file;  ///< its clusters are those stored
  std::uint64_t input_clusters = 0, bytes = 0;
  std::vector<std::pair<std::string_view, std::uint64_t>> column_bytes;

  void add(const FrameContents& frame);
};

/// Runs the whole online chain: cluster finding if the input is digits, tracking, and coding. Commits the
/// writer.
CompressionReport compress_file(const Device& device, const CompressionJob& job, FrameWriter* output,
                                Progress& progress = Progress::silent());

struct DecompressionJob {
  std::filesystem::path input;
  std::optional<std::int64_t> event;  ///< only the frames with this number
  bool recover = false;               ///< damage is then a warning, and its frames are left out
};

CompressionReport decompress_file(const Device& device, const DecompressionJob& job,
                                  io::TableWriter* clusters, Progress& progress = Progress::silent());

/// Checks every frame's stored bytes, but decodes none.
CompressionReport describe_file(FrameReader& reader, const std::string& name);

}  // namespace femto::tpc
