#include <algorithm>
#include <numeric>
#include <random>

#include "femto/entropy/bits.hpp"
#include "femto/tpc/compression/frame_file.hpp"
#include "femto/tpc/tracker.hpp"
#include "tpc/samples.hpp"

namespace femto::tpc {
namespace {

using Fields = std::array<std::uint32_t, 9>;  // in the order of the table, which is the canonical one
using Members = std::vector<std::uint32_t>;

std::vector<Fields> fields_of(const Clusters& clusters) {
  std::vector<Fields> all(clusters.size());
  std::size_t field = 0;
  Clusters::zip(
      [&](const char*, const auto& column) {
        for (std::size_t i = 0; i < all.size(); ++i) all[i][field] = column[i];
        ++field;
      },
      clusters);
  return all;
}

Clusters table_of(const std::vector<Fields>& all) {
  Clusters clusters;
  std::size_t field = 0;
  Clusters::zip(
      [&](const char*, auto& column) {
        for (const Fields& fields : all) column.push_back(fields[field]);
        ++field;
      },
      clusters);
  return clusters;
}

std::uint32_t leading_bits(std::uint32_t value, int kept, std::uint32_t most) {
  if (const int bits = std::bit_width(value); bits > kept) value += value & 1U << (bits - kept - 1);
  const int dropped = std::max(static_cast<int>(std::bit_width(value)) - kept, 0);
  return std::min(value >> dropped << dropped, most);
}

std::vector<Fields> as_decoded(std::vector<Fields> clusters, bool truncated) {
  for (Fields& c : truncated ? std::span(clusters) : std::span<Fields>()) {
    c[4] = leading_bits(c[4], 3, 255), c[5] = leading_bits(c[5], 3, 255);
    c[6] = leading_bits(c[6], 4, 1023), c[7] = leading_bits(c[7], 4, 25599);
  }
  std::ranges::sort(clusters);
  return clusters;
}

class Compression : public test::DeviceTest {
 protected:
  // The CPU must write the same bytes, so every pair of back ends agrees.
  std::size_t round_trip(const std::vector<Fields>& clusters, const TrackList& tracks = {},
                         bool truncate = false) {
    return round_trip(FrameFormat(detector, truncate), clusters, tracks);
  }
  std::size_t round_trip(const FrameFormat& format, const std::vector<Fields>& clusters,
                         const TrackList& tracks) {
    const Clusters table = table_of(clusters);
    FrameCodec codec(device, format);
    const std::string bytes = codec.encode(view(table), tracks);
    EXPECT_TRUE(bytes == FrameCodec(cpu, format).encode(view(table), tracks));
    EXPECT_TRUE(fields_of(codec.decode(bytes)) == as_decoded(clusters, format.truncated));
    return bytes.size();
  }

  Detector detector = Detector::built_in();
  Device cpu{"cpu"};
};
FEMTO_ON_EVERY_DEVICE(Compression);

TEST_P(Compression, RandomClustersOnArbitraryTracksComeBack) {
  std::mt19937 random(1);
  // Each field is often at an end of its range, or whole, so that ties and saturation abound.
  const auto any = [&](std::uint32_t most) {
    const std::array<std::uint64_t, 5> choices = {
        0, most, random() % (most + 1), random() % (most + 1) / 64 * 64, random() % std::min(most, 50U)};
    return static_cast<std::uint32_t>(choices[random() % 5]);
  };
  for (const std::size_t size : {0, 1, 2, 70, 6000}) {
    std::vector<Fields> clusters(size);
    for (Fields& c : clusters) {
      const std::uint32_t row = any(151);
      c = {any(35),  row,      any((1 << 24) - 1), any(64 * detector.rows[row].pads - 32),
           any(255), any(255), any(65535),         any(65535),
           any(255)};
    }
    Members members(size), lengths;
    std::iota(members.begin(), members.end(), 0);
    round_trip(clusters);
    FrameCodec codec(device, FrameFormat(detector));
    EXPECT_TRUE(codec.encode(view(table_of(clusters))) ==
                codec.encode(view(table_of(as_decoded(clusters, false)))));
    round_trip(clusters, {Members(1, size), members});
    std::ranges::shuffle(members, random);
    std::size_t used = 0;
    while (used < size / 2) used += lengths.emplace_back(std::min<std::size_t>(any(200), size - used));
    for (const bool truncate : {false, true})
      round_trip(clusters, {lengths, std::span(members).first(used)}, truncate);
  }
}

FrameFormat with_lines(std::uint32_t sectors, std::size_t rows) {
  FrameFormat format;
  format.sectors = sectors;
  for (std::uint32_t row = 0; row < rows; ++row) format.rows.push_back({850'000 + 7500 * row, 4000, 100});
  return format;
}

TEST_P(Compression, LongLinesComeBackInOrderHoweverTheirTimesAreBunched) {
  std::mt19937 random(3);
  // Each line has a bunch of so many clusters, among others that are spread out. A bunch at one time may be
  // beyond the lanes' reach.
  const std::array<std::uint32_t, 6> bunched = {0, 40, 250, 256, 257, 3000};
  for (const auto& [spread, width] :
       {std::pair{0U, 1U}, {0, 400}, {1, 3}, {1, 400}, {1100, 1}, {1100, 400}}) {
    std::vector<Fields> clusters;
    for (std::uint32_t line = 0; line < bunched.size(); ++line) {
      for (std::uint32_t i = 0; i < bunched[line] + spread; ++i) {
        const auto below = [&](std::uint32_t end) { return static_cast<std::uint32_t>(random() % end); };
        const std::uint32_t time = i < bunched[line] ? (3 << 22) + below(width) : below(3 << 22);
        clusters.push_back(
            {line / 3, line % 3, time, below(3), below(2), below(2), below(2), below(2), below(2)});
      }
    }
    std::ranges::shuffle(clusters, random);
    Members members(clusters.size() / 2);
    std::iota(members.begin(), members.end(), 0);
    round_trip(with_lines(2, 3), clusters, {Members(1, members.size()), members});
  }
}

TEST_P(Compression, AFrameOfManyBlocksComesBackSlow) {
  std::mt19937 random(4);
  std::vector<Fields> clusters((1 << 20) + 5);
  for (Fields& c : clusters) {
    const Fields ends = {2, 30, 1 << 22, 6000, 64, 64, 200, 900, 4};
    std::ranges::transform(ends, c.begin(), [&](std::uint32_t end) { return random() % end; });
  }
  Members members(70'000);
  std::iota(members.begin(), members.end(), 0);
  round_trip(with_lines(2, 30), clusters, {Members(700, 100), members});
}

TEST_P(Compression, EveryLineOfTheLargestGeometryKeepsItsSectorAndRowSlow) {
  std::vector<Fields> clusters(256 * 255);
  for (std::uint32_t line = 0; line < clusters.size(); ++line) clusters[line] = {line / 255, line % 255};
  round_trip(with_lines(256, 255), clusters, {});
}

// The expected qMax of these is the share of each width, which no rounding may change.
TEST_P(Compression, AStoredFileWithEveryWidthDecodes) {
  std::vector<Fields> expected(256);
  for (std::uint32_t width = 0; width < 256; ++width)
    expected[width] = {0, 0, 64 * width, 64, 0, width, 500, 1024, 0};
  FrameReader reader(test::data_file("tpc/widths-v1.ftf"));
  EXPECT_EQ(fields_of(FrameCodec(device, reader.header().format).decode(reader.read(reader.frames().at(0)))),
            expected);
}

TEST_P(Compression, DuplicatesComeBackWithoutAField) {
  detector.bz_kg = 0;
  const Members members = {4, 2, 9}, lengths = {1, 2};
  round_trip(std::vector<Fields>(5000, {17, 63, 64, 128, 0, 0, 1023, 25599, 8}), {lengths, members});
}

TEST_P(Compression, TracksSaveBitsSlow) {
  const auto clusters = read_sample<Clusters>("frame_clusters.csv.xz");
  const FoundTracks found = Tracker(cpu)(Conditions(cpu), view(clusters));
  const std::size_t with = round_trip(fields_of(clusters), {found.tracks.n_clusters, found.clusters.cluster});
  EXPECT_LT(8 * with + 3 * found.clusters.size(), 8 * round_trip(fields_of(clusters)));
}

TEST_P(Compression, RejectionDropsSoftTracksLaterLegsAndTheirNeighbours) {
  // Row 0: a good track. Row 1: a soft one. Row 2: the good one's second leg. Each has a near and a far
  // neighbour.
  std::vector<Fields> clusters;
  for (std::uint32_t row = 0; row < 3; ++row) {
    for (const std::uint32_t pad : {1000, 1090, 1200})
      clusters.push_back({0, row, 5000, pad, 9, 9, 20, 50, 0});
  }
  const Members lengths = {2, 1}, members = {0, 6, 3};
  const std::vector<std::uint16_t> legs = {0, 1, 0};
  const std::vector<float> q_over_pt = {2, -25};
  for (const auto& [strategy, kept] :
       {std::pair{Rejection::a, Members{0, 1, 2, 5, 8}}, {Rejection::b, {0, 1}}}) {
    FrameCodec codec(device, FrameFormat(detector, false, strategy));
    std::vector<Fields> expected;
    for (const std::uint32_t i : kept) expected.push_back(clusters[i]);
    EXPECT_EQ(
        fields_of(codec.decode(codec.encode(view(table_of(clusters)), {lengths, members, legs, q_over_pt}))),
        expected);
  }
}

TEST_P(Compression, RefusesBadInput) {
  FrameCodec codec(device, FrameFormat(detector));
  for (const Fields& bad : {Fields{36}, {0, 152}, {0, 0, 1 << 24}, {0, 0, 0, 64 * 66 - 31}})
    EXPECT_THAT(test::input_error([&] { codec.encode(view(table_of({{}, bad, bad}))); }),
                testing::StartsWith("row 1:"));
  for (const Members& members : {Members{0, 0}, {0, 1}, {0}})
    EXPECT_THROW(codec.encode(view(table_of({{}})), {Members{2}, members}), InputError);
}

TEST_P(Compression, AStoredFileOfVersion1DecodesAndDamageNeverGivesOtherClusters) {
  FrameReader reader(test::data_file("tpc/frames-v1.ftf"));
  FrameCodec codec(device, reader.header().format);
  const std::string bytes = reader.read(reader.frames().at(1));
  const std::vector<Fields> clusters = fields_of(codec.decode(bytes));
  std::vector<Fields> expected = fields_of(read_sample<Clusters>("frame_clusters.csv.xz"));
  std::erase_if(expected, [](const Fields& c) { return c[1] < 50 || c[1] >= 80 || c[2] >= 64 * 1200; });
  EXPECT_TRUE(clusters == expected);
  FrameReader lossy(test::data_file("tpc/truncated-v1.ftf"));
  EXPECT_TRUE(fields_of(FrameCodec(device, lossy.header().format).decode(lossy.read(lossy.frames().at(1)))) ==
              as_decoded(expected, true));

  std::mt19937 random(2);
  int refused = 0;
  for (int round = 0; round < 20; ++round) {
    std::string damaged = bytes;
    char& victim = damaged[random() % (round % 2 == 0 ? 60 : damaged.size())];
    victim = static_cast<char>(victim ^ 1 << random() % 8);
    try {
      EXPECT_TRUE(fields_of(codec.decode(damaged)) == clusters);
    } catch (const entropy::Damaged&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 15);
}

}  // namespace
}  // namespace femto::tpc
