// Track-model and entropy coding of TPC clusters, without the tracking, from device memory to bytes and back.
// Usage: compression_bench [--device D] [--clusters FILE] [--most N]. Smaller frames are a part of that one,
// and larger ones are copies of it, later in time.

#include <algorithm>
#include <ctime>
#include <map>

#include <fmt/format.h>

#include "femto/tpc/compression/frame_codec.hpp"
#include "femto/tpc/file_columns.hpp"
#include "femto/tpc/tracker.hpp"
#include "femto/tpc/transfer.hpp"

namespace {

using namespace femto;
using namespace femto::tpc;

struct Frame {
  Clusters clusters;
  std::vector<std::uint32_t> lengths, members;

  void add_copy(const Clusters& more, const FoundTracks& tracks, std::uint32_t gap_bins = 0) {
    const auto before = static_cast<std::uint32_t>(clusters.size());
    const std::uint32_t later =
        before == 0 ? 0 : (std::ranges::max(clusters.time64) / 64 + 1 + gap_bins) * 64;
    append(clusters, more);
    for (std::uint32_t& time : std::span(clusters.time64).subspan(before)) time += later;
    lengths.insert(lengths.end(), tracks.tracks.n_clusters.begin(), tracks.tracks.n_clusters.end());
    for (const std::uint32_t cluster : tracks.clusters.cluster) members.push_back(before + cluster);
  }
};

/// The best of several, in processor time on a CPU.
double seconds_for(const Device& device, int rounds, const std::function<void()>& work) {
  double best = HUGE_VAL;
  for (int round = 0; round < rounds; ++round) {
    const Stopwatch watch;
    const std::clock_t start = std::clock();
    work();
    best = std::min(best, device.info().is_cpu ? static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC
                                               : watch.seconds());
  }
  return best;
}

void measure(const Device& device, const Frame& frame, std::string_view remark = "") {
  FrameCodec codec(device, FrameFormat(Detector::built_in()));
  const auto clusters = upload(codec.queue(), view(frame.clusters));
  const auto count = static_cast<double>(frame.clusters.size());
  const int rounds = count < 1e6 ? 21 : 3;
  std::string bytes;
  const double encoding =
      seconds_for(device, rounds, [&] { bytes = codec.encode(*clusters, {frame.lengths, frame.members}); });
  const double decoding = seconds_for(device, rounds, [&] { codec.decode_on_device(bytes); });
  fmt::print("| {}{} | {:.2f} | {:.1f} | {:.1f} |\n", count, remark,
             8 * static_cast<double>(bytes.size()) / count, count / encoding / 1e6, count / decoding / 1e6);
}

}  // namespace

int main(int argc, char** argv) try {
  std::map<std::string, std::string> flags = {
      {"--device", "auto"}, {"--clusters", FEMTO_TEST_DATA "/tpc/frame_clusters.csv.xz"}, {"--most", "1e7"}};
  for (int i = 1; i + 1 < argc; i += 2) flags.at(argv[i]) = argv[i + 1];
  const Device device(flags["--device"], {.threads = 1});
  io::TableReader reader(flags["--clusters"]);
  Clusters sample;
  bind_all(reader, sample);
  reader.read_events(1);
  const auto tracks_of = [&](const Clusters& clusters) {
    return Tracker(device)(Conditions(device), view(clusters));
  };
  const FoundTracks tracks = tracks_of(sample);

  fmt::print(
      "\nMillions of clusters a second on {}\n\n| clusters | bits each | encoding | decoding "
      "|\n|---|---|---|---|\n",
      device.name());
  if (sample.size() > 200'000) {
    Clusters part = sample;
    part.visit([](auto& column) { column.resize(100'000); });
    Frame small;
    small.add_copy(part, tracks_of(part));
    measure(device, small);
  }
  Frame frame;
  for (double wanted = 1; wanted <= std::stod(flags["--most"]); wanted = std::max(10 * wanted, 1e5)) {
    if (static_cast<double>(frame.clusters.size()) >= wanted) continue;
    while (static_cast<double>(frame.clusters.size()) < wanted) frame.add_copy(sample, tracks);
    measure(device, frame);
  }
  Frame bunched;
  for (int copy = 0; copy < 2; ++copy) bunched.add_copy(sample, tracks, 200'000);
  measure(device, bunched, ", in two bunches");
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
