#include "femto/tpc/tracker.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "femto/tpc/cluster_finder.hpp"
#include "femto/tpc/evaluation.hpp"
#include "femto/tpc/simulation.hpp"
#include "femto/tpc/transfer.hpp"
#include "tpc/samples.hpp"

namespace femto::tpc {
namespace {

using testing::HasSubstr;

Detector vacuum(bool continuous, double bz_kg = -5) {
  Detector detector = Detector::built_in();
  detector.readout.continuous = continuous;
  detector.bz_kg = bz_kg;
  detector.gas.mip_energy_loss = 0;
  return detector;
}

struct Launch {
  double q_over_pt, phi, tgl, vertex_z = 0, t0_bins = 0;
  double path = 400, vertex_x = 0;

  std::array<double, 4> at(const Detector& detector, double s) const {
    const double half = -curvature_per_kg * detector.bz_kg * q_over_pt * s / 2;
    const double chord = half == 0 ? s : s * std::sin(half) / half;
    return {vertex_x + chord * std::cos(phi + half), chord * std::sin(phi + half), vertex_z + tgl * s,
            phi + 2 * half};
  }
};

/// Adds the points at which an ideal helix crosses the pad rows.
void add_helix(Points& points, const Detector& detector, const Launch& launch) {
  constexpr double step = 0.1;
  for (int k = 0; k * step < launch.path; ++k) {
    const auto from = launch.at(detector, k * step), to = launch.at(detector, (k + 1) * step);
    if (std::abs(from[2]) > detector.drift_length) return;
    const double turns = (std::atan2(from[1], from[0]) - detector.alpha(0)) / detector.sector_angle();
    const int sector = static_cast<int>(std::lround(turns) + 18) % 18 + (from[2] < 0 ? 18 : 0);
    const double cos = std::cos(detector.alpha(sector)), sin = std::sin(detector.alpha(sector));
    const double x0 = from[0] * cos + from[1] * sin, x1 = to[0] * cos + to[1] * sin;
    const PadRow& row = detector.rows[detector.nearest_row(x0)];
    if ((x0 < row.x) == (x1 < row.x) ||
        std::abs(from[1] * cos - from[0] * sin) > row.pads * row.pad_width / 2)
      continue;
    const auto hit = launch.at(detector, (k + (row.x - x0) / (x1 - x0)) * step);
    const double delay = detector.side_sign(sector) * launch.t0_bins * detector.cm_per_bin();
    points.x.push_back(static_cast<float>(hit[0])), points.y.push_back(static_cast<float>(hit[1]));
    points.z.push_back(static_cast<float>(hit[2] - delay)), points.sector.push_back(sector);
  }
}

/// The track must lie on the launch's helix.
void expect_track(const Detector& detector, const Tracks& tracks, std::size_t t, const Launch& launch) {
  const double cos = std::cos(tracks.alpha[t]), sin = std::sin(tracks.alpha[t]);
  double s = 0;
  while (launch.at(detector, s)[0] * cos + launch.at(detector, s)[1] * sin < tracks.x[t] && s < 400)
    s += 0.01;
  const auto there = launch.at(detector, s);
  EXPECT_NEAR(tracks.y[t], there[1] * cos - there[0] * sin, 0.02);
  EXPECT_NEAR(tracks.z[t], there[2], 0.1);
  EXPECT_NEAR(tracks.sin_phi[t], std::sin(there[3] - tracks.alpha[t]), 5e-4);
  EXPECT_NEAR(tracks.tgl[t], launch.tgl, 5e-4);
  EXPECT_NEAR(tracks.q_over_pt[t], launch.q_over_pt, 2e-3 * (1 + std::abs(launch.q_over_pt)));
  EXPECT_NEAR(tracks.t0_bins[t], launch.t0_bins, 0.2);
}

void expect_consistent(const FoundTracks& found) {
  Tracks::zip(
      [&](const char* name, const auto& column) {
        ASSERT_EQ(column.size(), found.tracks.size());
        for (const double value : column) ASSERT_TRUE(std::isfinite(value)) << name;
      },
      found.tracks);
  std::vector<std::int32_t> labels(found.labels.size(), -1);
  std::size_t next = 0;
  for (std::size_t t = 0; t < found.tracks.size(); ++t) {
    for (const std::size_t end = next + found.tracks.n_clusters[t]; next < end; ++next) {
      ASSERT_EQ(std::exchange(labels.at(found.clusters.cluster.at(next)), static_cast<int>(t)), -1);
      ASSERT_LT(found.clusters.leg[next], found.tracks.legs[t]);
    }
    for (int i = 0; i < 5; ++i) {
      for (int j = 0; j < i; ++j) {
        const auto c = [&](int a, int b) { return found.tracks.covariance[triangle(a, b)][t]; };
        ASSERT_LT(std::abs(c(i, j)), std::sqrt(c(i, i) * c(j, j)));
      }
    }
  }
  EXPECT_EQ(next, found.clusters.size());
  EXPECT_EQ(labels, found.labels);
}

void expect_same(const Tracks& first, const Tracks& second) {
  Tracks::zip([](const char* name, const auto& a, const auto& b) { EXPECT_TRUE(a == b) << name; }, first,
              second);
}

class TpcTracks : public test::DeviceTest {
 protected:
  FoundTracks track(const Detector& detector, const Points& points,
                    const Calibration& calibration = {}) const {
    FoundTracks found = Tracker(device)(Conditions(device, detector, calibration), view(points));
    expect_consistent(found);
    return found;
  }

  /// All the helices at once must give one track each, with their points except those crossed at over 70°.
  Tracks check_helices(const Detector& detector, const std::vector<Launch>& launches) const {
    Points points;
    std::vector<std::size_t> first_point;
    for (const Launch& launch : launches)
      first_point.push_back(points.size()), add_helix(points, detector, launch);
    const FoundTracks found = track(detector, points);
    EXPECT_EQ(found.tracks.size(), launches.size());
    EXPECT_GT(static_cast<double>(found.clusters.size()), 0.85 * static_cast<double>(points.size()));
    for (std::size_t i = 0; i < launches.size(); ++i) {
      SCOPED_TRACE(i);
      const std::int32_t label = found.labels[first_point[i]];
      EXPECT_GE(label, 0);
      if (label >= 0) expect_track(detector, found.tracks, label, launches[i]);
    }
    return found.tracks;
  }
};
FEMTO_ON_EVERY_DEVICE(TpcTracks);

TEST_P(TpcTracks, RecoverIdealHelices) {
  for (const double bz : {-5.0, 2.0}) {
    check_helices(
        vacuum(false, bz),
        {{1, 0.2, 0.5, 3}, {-4, -0.1, -0.3, -2}, {0.05, 3.3, 0.9}, {3, 1.5, -0.1, 14}, {-2, 4, 0.08, -9}});
  }
  check_helices(vacuum(false, 0), {{0, 0.2, 0.5, 3}, {0, 2, -0.4}});
  // With no trigger, the time comes from the beam line, or exactly from a crossing of the electrode.
  check_helices(vacuum(true), {{1, 0.2, 0.5, 0, 700}, {-3, 2, -0.7, 0, 9000}, {2, 4, -0.1, 15, 300}});
}

TEST_P(TpcTracks, JoinTheHalfTurnsOfLoopers) {
  EXPECT_THAT(check_helices(vacuum(false), {{6, 0.3, 0.15, 1, 0, 690}}).legs, testing::ElementsAre(2));
  Points points;
  add_helix(points, vacuum(false), {-30, 0.2, 0.2, 20, 0, 700, 160});
  const FoundTracks found = track(vacuum(false), points);
  ASSERT_EQ(found.tracks.size(), 1);
  EXPECT_GE(found.tracks.legs[0], 10);
  EXPECT_NEAR(found.tracks.q_over_pt[0], -30, 0.3);
  EXPECT_TRUE(std::ranges::is_sorted(found.clusters.cluster));
  EXPECT_TRUE(std::ranges::is_sorted(found.clusters.leg));
}

TEST_P(TpcTracks, FollowLoopersPastTheBeamLineAndOverTheElectrode) {
  // The radii are 95, 119 and 95 cm, and the last meets the electrode as it passes the beam line.
  for (const Launch& launch :
       {Launch{2.5, 0.3, 0.1, 0, 900, 1750}, {-2, 1, -0.15, 0, 900, 1400}, {2.5, 2, -0.02, 12, 900, 1750}}) {
    Points points;
    add_helix(points, vacuum(true, 14), launch);
    const Tracks tracks = track(vacuum(true, 14), points).tracks;
    ASSERT_EQ(tracks.size(), 1) << launch.tgl;
    EXPECT_GE(tracks.legs[0], 4);
    EXPECT_NEAR(tracks.t0_bins[0], launch.t0_bins, 1);
    // With neither a loss of energy nor a drift away from the electrode, nothing shows the last one's
    // direction.
    EXPECT_NEAR(launch.vertex_z == 0 ? tracks.q_over_pt[0] / launch.q_over_pt
                                     : std::abs(tracks.q_over_pt[0] / launch.q_over_pt),
                1, 0.01);
  }
  // Two particles that leave a vertex back to back lie on one helix too.
  check_helices(vacuum(true, 14),
                {{2.5, 0.3, 0.4, 0, 900, 260}, {-2.5, 0.3 + std::numbers::pi, -0.4, 0, 900, 260}});
}

TEST_P(TpcTracks, DoWithoutDeadRowsAndLostClusters) {
  const Detector detector = vacuum(false);
  Points all;
  constexpr std::size_t tracks = 12;
  for (std::size_t t = 0; t < tracks; ++t) {
    const auto step = static_cast<double>(t);
    add_helix(all, detector, {0.5 * step - 2.8, 0.52 * step, 0.2 + 0.05 * step, 1});
  }
  std::mt19937 random(5);
  for (const int period : {0, 2, 3, 4, 5, 6}) {  // 0 loses half of the clusters at random
    Points left;
    for (std::size_t i = 0; i < all.size(); ++i) {
      const double alpha = detector.alpha(all.sector[i]);
      const int row = detector.nearest_row(all.x[i] * std::cos(alpha) + all.y[i] * std::sin(alpha));
      if (period == 0 ? random() % 2 == 0 : row % period == 0) continue;
      left.x.push_back(all.x[i]), left.y.push_back(all.y[i]), left.z.push_back(all.z[i]);
    }
    const FoundTracks found = track(detector, left);
    EXPECT_EQ(found.tracks.size(), tracks) << period;
    EXPECT_GT(static_cast<double>(found.clusters.size()), 0.95 * static_cast<double>(left.size())) << period;
  }
}

TEST_P(TpcTracks, FindTracksInWideRowsSlow) {
  Detector detector = Detector::built_in();
  detector.rows.resize(40);
  for (double x = 85; PadRow & row : detector.rows) {
    row.x = x, row.pitch = 4, row.pad_width = 0.5;
    row.pads = static_cast<int>(2 * (x * std::tan(detector.sector_angle() / 2) - 1) / row.pad_width);
    x += row.pitch;
  }
  const SimulatedFrame frame(detector, {.dn_deta = 40, .gas_electrons = 0, .deposits = 0}, 0, 1,
                             device.threads());
  const Conditions conditions(device, detector);
  Clusters clusters;
  std::vector<std::int32_t> particle;
  for (int sector = 0; sector < detector.all_sectors(); ++sector) {
    const SimulatedDigits digits = frame.digits(sector);
    const FoundClusters found = ClusterFinder(device)(conditions, view(digits.digits));
    append(clusters, found.clusters);
    for (const auto digit : found.peak_digit) particle.push_back(digits.particle[digit]);
  }
  const FoundTracks found = Tracker(device)(conditions, view(clusters));
  const Evaluation result = evaluate(detector, {clusters.row, particle, found.labels}, frame.particles(),
                                     found.tracks, {.min_rows = 32});
  EXPECT_GT(result.primaries.whole, 40);
  EXPECT_EQ(result.primaries.part + result.secondaries.part,
            result.primaries.whole + result.secondaries.whole);
  EXPECT_LE(*result.clones.value(), 0.03);
}

TEST_P(TpcTracks, DropTheGhostsOfWideRows) {
  Detector detector = vacuum(false);
  detector.rows.resize(40);
  for (double x = 85; PadRow & row : detector.rows) row = {std::exchange(x, x + 4), 4, 0.5, 56};
  Points points;
  // The second lies within the first one's traces, and the third does not.
  for (const double z : {1.0, 3.5, 12.0}) add_helix(points, detector, {0.2, detector.alpha(0), 0.9, z});
  const Tracks tracks = track(detector, points).tracks;
  ASSERT_EQ(tracks.size(), 2);
  EXPECT_GT(std::abs(tracks.z[0] - tracks.z[1]), 8);
}

TEST_P(TpcTracks, UndoDistortionsAtEachTracksOwnTime) {
  const Launch launch{1.5, 0.1, 0.2, 0, 2000};
  Calibration calibration;
  calibration.distortion = {1, {{{80, 90, 3}, {0, 1, 1}, {0, 250, 2}}}, {}};
  const auto shift_y = [](double x, double z) { return std::abs(x - 170) / 90 * (0.5 + z / 125); };
  for (const double x : {80, 170, 260}) {
    for (const double z : {0, 250})
      calibration.distortion.shift.insert(calibration.distortion.shift.end(),
                                          {0, static_cast<float>(shift_y(x, z)), 0});
  }
  const Detector detector = vacuum(true);
  Points points;
  add_helix(points, detector, launch);
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double cos = std::cos(detector.alpha(points.sector[i])),
                 sin = std::sin(detector.alpha(points.sector[i]));
    const double shift =
        shift_y(points.x[i] * cos + points.y[i] * sin, points.z[i] + launch.t0_bins * detector.cm_per_bin());
    points.x[i] += static_cast<float>(shift * sin), points.y[i] -= static_cast<float>(shift * cos);
  }
  EXPECT_GT(std::abs(track(detector, points).tracks.q_over_pt.at(0) - launch.q_over_pt), 0.05);
  const Tracks tracks = track(detector, points, calibration).tracks;
  ASSERT_EQ(tracks.size(), 1);
  expect_track(detector, tracks, 0, launch);
}

TEST_P(TpcTracks, TakeTheTruncatedMeanOfTheCharges) {
  const Detector detector = vacuum(false, 0);
  Points points;
  add_helix(points, detector, {0, detector.alpha(0), 0.75, 1});
  std::mt19937 random(2);
  std::vector<double> per_cm;
  for (std::size_t row = 0; row < points.size(); ++row) {
    per_cm.push_back(30 + 1e4 / static_cast<double>(20 + random() % 500));
    points.qtot.push_back(static_cast<float>(per_cm.back() * 1.25 * detector.rows[row].pitch));
  }
  ASSERT_EQ(per_cm.size(), 152);
  std::ranges::sort(per_cm);
  EXPECT_NEAR(track(detector, points).tracks.dedx.at(0), std::accumulate(&per_cm[0], &per_cm[91], 0.0) / 91,
              0.05);
}

TEST_P(TpcTracks, CopeWithNothingAndNonsense) {
  const Conditions conditions(device);
  const Tracker tracker(device);
  Clusters clusters;
  EXPECT_EQ(tracker(conditions, view(clusters)).tracks.size(), 0);

  // Heaps in one place of each row, saturated and empty charges, and both ends of the frame.
  std::mt19937 random(3);
  for (int i = 0; i < 6000; ++i) {
    const bool in_heap = i % 2 == 0;
    clusters.sector.push_back(35), clusters.row.push_back(random() % 30);
    clusters.time64.push_back(i % 3 == 0 ? (1 << 24) - 1 - random() % 999 : in_heap ? 0 : random() % 999);
    clusters.pad64.push_back(in_heap ? 640 : random() % (64 * 65));
    clusters.sigma_time32.push_back(random() % 40), clusters.sigma_pad32.push_back(in_heap ? 0 : random());
    clusters.qmax.push_back(1023), clusters.qtot.push_back(i % 5 == 0 ? 0 : 25599),
        clusters.flags.push_back(random());
  }
  expect_consistent(tracker(conditions, view(clusters)));

  clusters.pad64[77] = 64 * 90;
  EXPECT_THAT(test::input_error([&] { tracker(conditions, view(clusters)); }), HasSubstr("row 77: pad 90"));
  clusters.pad64.pop_back();
  EXPECT_THAT(test::input_error([&] { tracker(conditions, view(clusters)); }),
              HasSubstr("pad64 differs in length"));
  EXPECT_THAT(test::input_error([&] { track(vacuum(false), {{100, 100}, {5, 5}, {0, NAN}}); }),
              HasSubstr("row 1: the point"));
}

// The limits are O2's figures on the whole sample, less the usual slack.
TEST_P(TpcTracks, MatchTheTruthOfADenseFrameInAnyOrderSlow) {
  const auto clusters = read_sample<Clusters>("frame_clusters.csv.xz");
  const auto particles = read_sample<Particles>("frame_particles.csv.xz");
  std::vector<std::int32_t> particle;
  io::TableReader reader(test::data_file("tpc/frame_clusters.csv.xz"));
  reader.bind("particle", particle);
  reader.read_all();
  for (std::int32_t& number : particle) {
    if (number >= 0)
      number =
          static_cast<int>(std::ranges::lower_bound(particles.particle, number) - particles.particle.begin());
  }
  const Conditions conditions(device);
  const FoundTracks found = Tracker(device)(conditions, view(clusters));
  expect_consistent(found);
  const Evaluation result =
      evaluate(conditions.detector(), {clusters.row, particle, found.labels}, particles, found.tracks);
  EXPECT_EQ(result.primaries.whole, 149);
  EXPECT_GE(*result.primaries.value(), 0.994);
  EXPECT_GE(*result.secondaries.value(), 0.98);
  EXPECT_LE(*result.clones.value(), 0.054);
  EXPECT_LE(*result.fakes.value(), 0.0296);
  EXPECT_LE(result.pt_resolution->width, 0.0134);
  for (const int parameter : {3, 4}) EXPECT_NEAR(result.pulls[parameter]->width, 1.05, 0.25);

  Clusters reversed = clusters;
  Clusters::zip([](const char*, auto& column) { std::ranges::reverse(column); }, reversed);
  const Device three(GetParam(), {.threads = 3});
  FoundTracks again = Tracker(three)(Conditions(three), view(reversed));
  std::ranges::reverse(again.labels);
  EXPECT_TRUE(again.labels == found.labels);
  expect_same(again.tracks, found.tracks);
}

TEST_P(TpcTracks, StayOnTheDeviceFromDigitsToTracks) {
  const Detector detector = Detector::read(test::data_file("tpc/detector-v1.toml"));
  const Digits digits = SimulatedFrame(detector, {.dn_deta = 40}, 0, 2, device.threads()).digits(1).digits;
  const Conditions conditions(device, detector);
  compute::Queue queue = device.queue();
  const auto input = upload(queue, view(digits));
  const compute::Traffic before = queue.traffic();
  StageTimes stages;
  const DeviceClusters clusters = ClusterFinder(device)(queue, conditions, *input, stages);
  const DeviceTracks tracks = Tracker(device)(queue, conditions, *clusters.clusters, stages);
  EXPECT_LT(queue.traffic().bytes_to_host, 200);
  EXPECT_LT(queue.traffic().bytes_to_device - before.bytes_to_device, 1000);
  EXPECT_LT(queue.traffic().launches, 100);
  EXPECT_GT(tracks.tracks.rows(), 5);
  const Clusters on_host = ClusterFinder(device)(conditions, view(digits)).clusters;
  expect_same(download(queue, *tracks.tracks), Tracker(device)(conditions, view(on_host)).tracks);
}

}  // namespace
}  // namespace femto::tpc
