#pragma once

#include <memory>
#include <string>

#include "femto/compute/device.hpp"
#include "femto/compute/table.hpp"
#include "femto/core/timing.hpp"
#include "femto/tpc/detector.hpp"
#include "femto/tpc/tables.hpp"

namespace femto::tpc {

/// Lossy. Strategy A drops the clusters on or beside tracks below 50 MeV/c and legs after the first; B also
/// drops all that are near no track.
enum class Rejection : std::uint8_t { none, a, b };

/// All that coding depends on, and so what a file's header holds.
struct FrameFormat {
  struct Row {
    std::uint32_t x_um, pad_width_um, pads;
    bool operator==(const Row&) const = default;
  };

  FrameFormat() = default;
  explicit FrameFormat(const Detector& detector, bool truncate = false, Rejection reject = Rejection::none);
  bool operator==(const FrameFormat&) const = default;
  /// Whether the sectors and the pad rows are the same.
  bool has_pads_of(const Detector& detector) const;

  std::uint32_t sectors = 0;  ///< of both sides
  std::vector<Row> rows;
  double bz_kg = 0;        ///< of the tracking; decoding does not need it
  bool truncated = false;  ///< lossy: keeps 4 leading bits of each charge and 3 of each width
  Rejection rejection = Rejection::none;
};

/// Any sequences of clusters will do, so long as no cluster is in two. Real tracks compress best.
struct TrackList {
  std::span<const std::uint32_t> lengths;
  std::span<const std::uint32_t> clusters;  ///< of each track in turn
  // Only for rejection:
  std::span<const std::uint16_t> legs;  ///< of each of those clusters
  std::span<const float> q_over_pt;     ///< of each track
};

/// What a frame's first bytes say.
struct FrameContents {
  std::uint64_t input_clusters = 0, attached = 0, unattached = 0, tracks = 0;
  std::uint32_t time_bits = 0;
  std::uint64_t checksum = 0;
  std::vector<std::pair<std::string_view, std::uint64_t>> column_bytes;

  static FrameContents of(std::string_view frame);
  std::uint64_t clusters() const { return attached + unattached; }
};

/// Codes the clusters of one frame. Its bytes, and the decoded clusters, are the same on every back end. One
/// thread uses it at a time.
class FrameCodec {
 public:
  FrameCodec(const Device& device, FrameFormat format);

  /// Throws `RowError` for a cluster outside the geometry.
  std::string encode(const ClusterTable<Viewed>& clusters, const TrackList& tracks = {});
  std::string encode(const ClusterTable<OnDevice>& clusters, const TrackList& tracks = {});

  /// In the canonical order. Throws `entropy::Damaged` unless they have the checksum that they had before
  /// encoding.
  Clusters decode(std::string_view bytes);
  compute::Table<ClusterTable<OnDevice>> decode_on_device(std::string_view bytes);

  /// The same on a queue of the caller's, as `Device::for_each_event` hands out for many small frames.
  /// Several threads may call these at once.
  std::string encode(compute::Queue& queue, const ClusterTable<OnDevice>& clusters, const TrackList& tracks,
                     StageTimes& stages) const;
  Clusters decode(compute::Queue& queue, std::string_view bytes, StageTimes& stages) const;

  /// The queue on which clusters in device memory must be ready, and will be.
  compute::Queue& queue();
  /// Of all calls so far on that queue.
  const StageTimes& stages() const;

  struct State;

 private:
  std::shared_ptr<State> state_;
};

}  // namespace femto::tpc
