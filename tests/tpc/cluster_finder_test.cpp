#include "femto/tpc/cluster_finder.hpp"

#include <algorithm>
#include <map>
#include <random>
#include <set>

#include "tpc/samples.hpp"

namespace femto::tpc {
namespace {

using testing::HasSubstr;
using Record = std::array<int, 9>;
using Cell = std::pair<int, int>;  // pad and time

std::vector<Record> records_of(const Clusters& clusters) {
  std::vector<Record> records(clusters.size());
  std::size_t field = 0;
  Clusters::zip(
      [&](const char*, const auto& column) {
        for (std::size_t i = 0; i < column.size(); ++i) records[i][field] = static_cast<int>(column[i]);
        ++field;
      },
      clusters);
  return records;
}

void add_digit(Digits& digits, int sector, int row, int pad, int time, int charge4) {
  digits.sector.push_back(sector), digits.row.push_back(row), digits.pad.push_back(pad);
  digits.time.push_back(time), digits.charge4.push_back(charge4);
}

int sign(int value) { return (value > 0) - (value < 0); }

/// The rules of docs/tpc-tracking.md for one row, cell by cell, with charges in counts.
class NaiveFinder {
 public:
  NaiveFinder(std::map<Cell, double> charges, const std::set<int>& noisy) : charge_(std::move(charges)) {
    std::set<Cell> peaks;
    for (const auto& [cell, q] : charge_) {
      bool is_peak = q > 3 && !noisy.contains(cell.first);
      for (const auto& [dp, dt] : offsets(1, 1))
        is_peak &=
            Cell(dp, dt) <= Cell(0, 0) ? q >= at(charge_, cell, dp, dt) : q > at(charge_, cell, dp, dt);
      if (is_peak) peaks.insert(cell);
    }
    for (const Cell& cell : peaks) {
      const double q = charge_.at(cell);
      const auto is_dip = [&](int dp, int dt) {
        return q - at(charge_, cell, dp, dt) > 10 && (q - at(charge_, cell, dp, dt)) * 255 > 76 * q;
      };
      bool survives = true;
      for (const auto& [dp, dt] : offsets(2, 3)) {
        if (peaks.contains(moved(cell, dp, dt)) && at(charge_, cell, dp, dt) > q)
          survives &= is_dip(sign(dp), sign(dt)) || (std::abs(dt) == 3 && is_dip(sign(dp), 2 * sign(dt)));
      }
      if (survives) survivors_.insert(cell);
    }
    for (const auto& [cell, q] : charge_) {
      int inner = 0, outer = 0;
      for (const auto& [dp, dt] : offsets(2, 2)) {
        if (!survivors_.contains(moved(cell, dp, dt))) continue;
        inner += !is_outer(dp, dt);
        outer += is_outer(dp, dt) && at(charge_, cell, dp / 2, dt / 2) > 0;
      }
      const int claims = std::max(inner > 0 ? inner : outer, 1);
      share_[cell] = std::floor(16 * q / claims) / 16;
      if (inner > 0) near_.insert(cell);
      if (claims > 1) split_.insert(cell);
    }
  }

  std::vector<Record> clusters(int sector, int row, int pads) const {
    std::vector<Record> records;
    for (const Cell& peak : survivors_) {
      double total = 0, p1 = 0, p2 = 0, t1 = 0, t2 = 0;
      int flags = 0;
      for (const auto& [dp, dt] : offsets(2, 2)) {
        const Cell cell = moved(peak, dp, dt);
        if (is_outer(dp, dt) && (near_.contains(cell) || at(share_, peak, sign(dp), sign(dt)) == 0)) continue;
        const double q = at(share_, peak, dp, dt);
        total += q, p1 += q * dp, p2 += q * dp * dp, t1 += q * dt, t2 += q * dt * dt;
        if (split_.contains(cell)) flags |= (dp != 0 ? 1 : 0) | (dt != 0 ? 2 : 0);
      }
      if (std::floor(total + 0.5) <= 5) continue;
      const double pad_width = std::sqrt(p2 * total - p1 * p1) / total,
                   time_width = std::sqrt(t2 * total - t1 * t1) / total;
      if (peak.first < 2 || peak.first >= pads - 2) {
        flags |= 4;
        p1 = peak.first < 2 ? std::min(p1, 0.0) : std::max(p1, 0.0);
      }
      if (pad_width == 0 || time_width == 0) flags |= 8;
      const auto pack = [](double value) { return static_cast<int>(std::floor(value + 0.5)); };
      const float time = static_cast<float>(peak.second) + static_cast<float>(t1 / total);
      records.push_back({sector, row, pack(64.0 * time), pack(64 * (peak.first + p1 / total)),
                         pack(32 * time_width), pack(32 * pad_width), static_cast<int>(charge_.at(peak)),
                         pack(total), flags});
    }
    std::ranges::sort(records);
    return records;
  }

 private:
  static bool is_outer(int dp, int dt) { return std::abs(dp) == 2 || std::abs(dt) == 2; }
  static Cell moved(Cell cell, int dp, int dt) { return {cell.first + dp, cell.second + dt}; }
  static double at(const std::map<Cell, double>& values, Cell cell, int dp, int dt) {
    const auto found = values.find(moved(cell, dp, dt));
    return found == values.end() ? 0 : found->second;
  }
  static std::vector<Cell> offsets(int pads, int bins) {
    std::vector<Cell> list;
    for (int dp = -pads; dp <= pads; ++dp) {
      for (int dt = -bins; dt <= bins; ++dt) list.emplace_back(dp, dt);
    }
    return list;
  }

  std::map<Cell, double> charge_, share_;
  std::set<Cell> survivors_, near_, split_;
};

class TpcClusters : public test::DeviceTest {
 protected:
  Clusters find(const Digits& digits, const ClusterFinderConfig& config = {}) const {
    return ClusterFinder(device, config)(conditions, view(digits)).clusters;
  }
  const Conditions conditions{device};
};
FEMTO_ON_EVERY_DEVICE(TpcClusters);

TEST_P(TpcClusters, EqualThoseOfO2) {
  const auto expected = records_of(read_sample<Clusters>("o2_clusters.csv.xz"));
  ASSERT_GT(expected.size(), 2000);
  EXPECT_EQ(records_of(find(read_sample<Digits>("digits.csv.xz"))), expected);
}

// Crowded rows with ties, saturation and uneven gains, in random order, at both ends of the frame.
TEST_P(TpcClusters, EqualThoseOfTheRulesOnRandomDigits) {
  const Detector detector = Detector::built_in();
  const std::vector<int> first_pad = detector.first_pads();
  std::mt19937 random(1);
  Calibration calibration;
  calibration.pads.correction.assign(36 * first_pad.back(), 1);
  calibration.pads.noisy.assign(36 * first_pad.back(), 0);
  struct Case {
    int sector, row, first_bin, percent, most_charge4;
  };
  std::vector<std::array<int, 5>> rows;
  std::vector<Record> expected;
  for (const auto& [sector, row, first_bin, percent, most] :
       {Case{0, 0, 0, 90, 30}, Case{0, 1, 940, 30, 400},
        Case{7, 70, Detector::most_time_bins - 140, 60, 4095}, Case{7, 71, 0, 50, 90},
        Case{35, 151, 100, 10, 60}}) {
    std::map<Cell, double> charges;
    for (int pad = 0; pad < detector.rows[row].pads; ++pad) {
      const std::size_t place = sector * first_pad.back() + first_pad[row] + pad;
      const double gain = row == 0 ? 1 : static_cast<double>(48 + random() % 32) / 64;
      calibration.pads.correction[place] = static_cast<float>(gain);
      calibration.pads.noisy[place] = pad == 20;
      for (int time = first_bin; time < first_bin + 140; ++time) {
        if (static_cast<int>(random() % 100) >= percent) continue;
        const int charge4 = 4 + static_cast<int>(random() % (most - 3));
        rows.push_back({sector, row, pad, time, charge4});
        charges[{pad, time}] = std::min(std::floor(4 * charge4 * gain), 16383.0) / 16;
      }
    }
    for (const Record& record : NaiveFinder(charges, {20}).clusters(sector, row, detector.rows[row].pads))
      expected.push_back(record);
  }
  std::ranges::shuffle(rows, random);
  Digits digits;
  for (const auto& [sector, row, pad, time, charge4] : rows)
    add_digit(digits, sector, row, pad, time, charge4);

  const FoundClusters found = ClusterFinder(device)(Conditions(device, detector, calibration), view(digits));
  EXPECT_THAT(records_of(found.clusters), testing::ContainerEq(expected));
  ASSERT_GT(found.peak_digit.size(), 2000);
  for (std::size_t i = 0; i < found.peak_digit.size(); ++i) {
    EXPECT_EQ(digits.row[found.peak_digit[i]], found.clusters.row[i]);
    EXPECT_NEAR(digits.time[found.peak_digit[i]], found.clusters.time64[i] / 64.0, 2);
  }
}

TEST_P(TpcClusters, NoisyPadsYieldNoPeaksInTheirWindowAndBadDigitsAreNamed) {
  Digits digits;
  for (int time = 0; time < 1000; ++time) {
    if (time % 5 < 3) add_digit(digits, 3, 4, 10, time, 40);                    // occupied for 600 bins
    if (time < 200) add_digit(digits, 3, 4, 20, time, 40);                      // for 200 in a row
    if (time < 199) add_digit(digits, 3, 4, 30, time, 40);                      // one too few
    if (time < 200) add_digit(digits, 3, 4, 40, time, time < 199 ? 40 : 2800);  // it reaches 700 counts
  }
  add_digit(digits, 3, 4, 10, 1500, 40);
  EXPECT_THAT(find(digits).pad64, testing::UnorderedElementsAre(64 * 10, 64 * 30, 64 * 40));
  EXPECT_GT(find(digits, {.find_noisy_pads = false}).size(), 200);
  EXPECT_EQ(find({}).size(), 0);

  const auto error_with = [&](int sector, int row, int pad, int time, int charge4) {
    Digits bad;
    add_digit(bad, 0, 0, 5, 5, 40);
    add_digit(bad, sector, row, pad, time, charge4);
    return test::input_error([&] { find(bad); });
  };
  EXPECT_THAT(error_with(36, 0, 0, 0, 9), HasSubstr("row 1: sector 36"));
  EXPECT_THAT(error_with(0, 152, 0, 0, 9), HasSubstr("row 1: pad row 152"));
  EXPECT_THAT(error_with(0, 0, 66, 0, 9), HasSubstr("row 1: pad 66"));
  EXPECT_THAT(error_with(0, 0, 0, 262144, 9), HasSubstr("row 1: time bin 262144"));
  EXPECT_THAT(error_with(0, 0, 0, 0, 4096), HasSubstr("row 1: charge4 4096"));
  EXPECT_THAT(error_with(0, 0, 5, 5, 9), HasSubstr("row 1: an earlier digit"));
}

}  // namespace
}  // namespace femto::tpc
