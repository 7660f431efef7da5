// All arithmetic on charges is in integers. Several neighbouring cells are handled as one 64-bit word, with
// masks in place of branches, since the pattern of charged cells cannot be predicted. `dp` and `dt` are
// offsets in pad and time.

#include "femto/tpc/kernels/clusters.hpp"

#include <bit>
#include <cmath>
#include <cstring>

#include "femto/compute/kernel.hpp"

namespace femto::tpc {
namespace {

// The spare bits of a cell of the image, once it holds its share.
constexpr unsigned near_bit = 0x8000, split_bit = 0x4000;
// A cell's mark counts the surviving peaks that have it in their inner and outer rings, and says if it is a
// peak.
constexpr unsigned outer_claim = 1, inner_claim = 16, peak_mark = 128;

// The first two are in sixteenths of an ADC count, and the last in counts. A dip must also be lower than its
// peak by 76/255 of that.
constexpr unsigned peak_threshold = 3 * 16, dip_depth = 10 * 16, least_qtot = 6;

FEMTO_INLINE constexpr int sign_of(int value) { return (value > 0) - (value < 0); }

/// The cells around one cell.
struct Patch {
  const std::uint16_t* centre;
  int stride;

  FEMTO_INLINE unsigned operator()(int dp, int dt) const { return centre[dt * stride + dp]; }
  FEMTO_INLINE unsigned charge(int dp, int dt) const { return (*this)(dp, dt) & charge_mask; }
};

/// The eight bytes from an address on, the first of them lowest.
FEMTO_INLINE std::uint64_t word_at(const void* address) {
  static_assert(std::endian::native == std::endian::little);
  std::uint64_t word = 0;
  memcpy(&word, address, sizeof word);
  return word;
}

// Three cells are compared at once: a guard bit above each outlasts the subtraction unless the cell is
// higher. A tie goes to the later pad, and then to the later time.
FEMTO_INLINE bool is_peak(Patch cell) {
  constexpr std::uint64_t each = 0x1'0001'0001, guards = 0x8000 * each;
  const std::uint64_t own = cell(0, 0) * each + guards;
  const auto beats = [&](int dt, std::uint64_t strictly) {
    return own - strictly - word_at(cell.centre + dt * cell.stride - 1);
  };
  const std::uint64_t kept =
      beats(-1, 0x1'0000'0000) & beats(0, 0x1'0000'0000) & beats(1, 0x1'0001'0000) & guards;
  return (kept == guards) & (cell(0, 0) > peak_threshold);
}

FEMTO_INLINE bool is_suppressed(Patch cell, const std::uint8_t* mark) {
  // A byte for each of the five pads, with bit dt + 3 set where there is another peak.
  std::uint64_t others = 0;
  for (int dt = -3; dt <= 3; ++dt) others |= word_at(mark + dt * cell.stride - 2) >> (4 - dt);
  const unsigned q = cell(0, 0);
  const auto is_dip = [&](int dp, int dt) {
    const unsigned r = cell(dp, dt);
    return (q > r + dip_depth) & (255 * (q - r) > 76 * q);
  };
  bool suppressed = false;
  for (others &= 0x7F'7F'77'7F'7F; others != 0; others &= others - 1) {
    const int bit = compute::lowest_bit(others), dp = bit / 8 - 2, dt = bit % 8 - 3;
    const int far = sign_of(dt) * (dt * dt == 9 ? 2 : 1);
    const bool is_higher = cell(dp, dt) > q;
    const bool near_dip = is_dip(sign_of(dp), sign_of(dt)), far_dip = is_dip(sign_of(dp), far);
    suppressed |= is_higher & !near_dip & !far_dip;
  }
  return suppressed;
}

/// Adds a peak's claims to the marks of its 5 x 5 cells, a line at a time. `corner` is the first of them.
FEMTO_INLINE void claim_cells(Patch cell, Span<std::uint64_t> marks, std::size_t corner) {
  // A rim cell is claimed if the cell between it and the peak has charge.
  const auto gates = [&](int dt) {
    const auto gate = [&](int dp, std::uint64_t bytes) {
      return -static_cast<std::uint64_t>(cell(dp, dt) != 0) & bytes;
    };
    return outer_claim * (gate(-1, 0x0101) | gate(0, 0x01'0000) | gate(1, 0x01'0100'0000));
  };
  const auto inner_line = [](std::uint64_t rim) {
    return (rim & 0xFF'0000'00FF) | inner_claim * std::uint64_t{0x0101'0100};
  };
  const std::uint64_t lines[5] = {gates(-1), inner_line(gates(-1)), inner_line(gates(0)),
                                  inner_line(gates(1)), gates(1)};
  const unsigned shift = 8 * (corner % 8);
  for (std::size_t dt = 0; dt < 5; ++dt) {
    const std::size_t word = corner / 8 + dt * (cell.stride / 8);
    compute::Group::add(marks[word], lines[dt] << shift);
    compute::Group::add(marks[word + 1], lines[dt] >> 8 >> (56 - shift));
  }
}

/// Turns a cell's charge into what it gives to each of the peaks that claim it.
struct ShareRule {
  static constexpr int point = 18;  // enough that the product is the quotient, for 14 bits and up to 16 peaks
  std::uint32_t reciprocal, flags;

  FEMTO_INLINE static ShareRule of(unsigned mark) {
    const unsigned inner = mark % peak_mark / inner_claim, peaks = inner > 0 ? inner : mark % inner_claim;
    return {peaks > 1 ? ((1U << point) + peaks - 1) / peaks : 1U << point,
            (peaks > 1 ? split_bit : 0) | (inner > 0 ? near_bit : 0)};
  }
  FEMTO_INLINE std::uint16_t operator()(unsigned q) const {
    return static_cast<std::uint16_t>(q * reciprocal >> point | (q > 0 ? flags : 0));
  }
};

/// The charge-weighted sums of the offsets along one axis. Being integers, they are exact. With the total
/// charge Q, the mean is first/Q and the variance (second Q - first^2)/Q^2. They are rounded to 1/64 and, for
/// the r.m.s., to 1/32 of a cell.
struct Moments {
  int first, second;

  FEMTO_INLINE explicit Moments(const int (&q)[5])
      : first(2 * (q[4] - q[0]) + q[3] - q[1]), second(4 * (q[4] + q[0]) + q[3] + q[1]) {}
  FEMTO_INLINE int mean64(int total) const { return (128 * (first + 2 * total) + total) / (2 * total) - 128; }
  FEMTO_INLINE std::int64_t spread(int total) const {
    return std::int64_t{second} * total - std::int64_t{first} * first;
  }
  FEMTO_INLINE std::uint64_t width32(int total) const {
    const double width = std::sqrt(static_cast<double>(spread(total))) / total;
    return static_cast<std::uint32_t>(64 * width + 1) / 2;
  }
};

/// The shares that a cluster takes, summed by pad and by time, and the bits of those off its peak's pad or
/// time. A line's first four cells are handled as one word.
struct Projections {
  int by_pad[5], by_time[5];
  unsigned off_pad = 0, off_time = 0;

  FEMTO_INLINE explicit Projections(Patch cell) {
    constexpr std::uint64_t each = 0x1'0001'0001'0001, tops = near_bit * each, charges = charge_mask * each;
    const auto where_top = [](std::uint64_t bits) { return bits - (bits >> 15); };
    std::uint64_t off_time_sum = 0, centre_line = 0, all_bits = 0, off_time_bits = 0;
    by_pad[4] = 0;
    const auto add_line = [&](int dt) {
      // The top bit of each cell says if it has charge, and then if it is taken.
      const std::uint64_t inner_line = word_at(cell.centre + sign_of(dt) * cell.stride - 2);
      const std::uint64_t charged = ((inner_line & charges) + (tops - each)) & tops;
      const std::uint64_t line = word_at(cell.centre + dt * cell.stride - 2), last_cell = cell(2, dt);
      const std::uint64_t first_taken = charged >> 16 & ~line & near_bit;
      const std::uint64_t others_taken = (dt * dt == 4 ? charged & ~line : tops) & ~std::uint64_t{near_bit};
      const std::uint64_t shares = line & where_top(first_taken | others_taken);
      const auto last = static_cast<unsigned>(last_cell & where_top(charged >> 48 & ~last_cell));
      by_time[dt + 2] = static_cast<int>(((shares & charges) * each >> 48) + (last & charge_mask));
      by_pad[4] += static_cast<int>(last & charge_mask);
      (dt == 0 ? centre_line : off_time_sum) += shares & charges;  // four shares fit in 16 bits
      all_bits |= shares;
      off_pad |= last;
      if (dt != 0) off_time_bits |= shares | last;
    };
    add_line(-2), add_line(-1), add_line(0), add_line(1), add_line(2);
    for (int i = 0; i < 4; ++i)
      by_pad[i] = static_cast<int>((off_time_sum >> 16 * i & 0xFFFF) + (centre_line >> 16 * i & 0xFFFF));
    off_pad |= (all_bits & split_bit * 0x1'0000'0001'0001U) != 0 ? split_bit : 0;
    off_time = (off_time_bits & split_bit * each) != 0 ? split_bit : 0;
  }
};

/// False if the cluster has too little charge. In the two outer pads, a mean that lies further from the edge
/// than the peak is set to the peak's pad.
FEMTO_INLINE bool sum_cluster(Patch cell, DigitKey key, int pads, ClusterRecord& record) {
  const Projections sums(cell);
  const auto& [by_pad, by_time, off_pad, off_time] = sums;
  const int total = by_time[0] + by_time[1] + by_time[2] + by_time[3] + by_time[4];
  const Moments pad(by_pad), time(by_time);
  const std::uint64_t qtot = (total + 8) / 16, qmax = cell.charge(0, 0) / 16;
  if (qtot < least_qtot) return false;

  int pad_shift = pad.mean64(total);
  const bool at_first = key.pad() < 2, at_last = key.pad() >= pads - 2;
  if ((at_first && pad_shift > 0) || (at_last && pad_shift < 0)) pad_shift = 0;
  const bool is_single = pad.spread(total) == 0 || time.spread(total) == 0;
  const std::uint64_t flags = ((off_pad & split_bit) != 0 ? ClusterFlag::split_pad : 0) |
                              ((off_time & split_bit) != 0 ? ClusterFlag::split_time : 0) |
                              (at_first || at_last ? ClusterFlag::edge : 0) |
                              (is_single ? ClusterFlag::single : 0);
  // O2 holds the time in a float, whose rounding decides one packed value in 500.
  const float mean_time =
      static_cast<float>(key.time()) + static_cast<float>(time.first) / static_cast<float>(total);
  const std::uint64_t time64 = (static_cast<std::uint32_t>(128 * mean_time) + 1) / 2;
  const std::uint64_t pad64 = 64 * key.pad() + pad_shift;
  record = {time64 << 32 | pad64 << 16 | time.width32(total) << 8 | pad.width32(total),
            qmax << 51 | qtot << 36 | flags << 32};
  return true;
}

FEMTO_INLINE std::uint32_t count_before(Span<const ClusterRecord> records, ClusterRecord record) {
  std::uint32_t count = 0;
  for (const ClusterRecord& other : records) {
    count += other.place < record.place;
    if (other.place == record.place) count += other.charge < record.charge;
  }
  return count;
}

class ChargeMap {
 public:
  FEMTO_INLINE ChargeMap(const FindClusters& job, compute::Group& group)
      : job_(job),
        group_(group),
        stride_(job.stride()),
        image_(group.scratch<std::uint16_t>(job.cells())),
        marks_(group.scratch<std::uint64_t>(job.cells() / 8)),
        rules_(group.scratch<ShareRule>(FindClusters::mark_values)),
        peaks_(group.scratch<std::uint32_t>(job.most_peaks() + 1)) {
    group.for_each(image_.size(), [image = image_](std::size_t cell) { image[cell] = 0; });
    group.for_each(marks_.size(), [marks = marks_](std::size_t word) { marks[word] = 0; });
    group.for_each(rules_.size(),
                   [&](std::size_t mark) { rules_[mark] = ShareRule::of(static_cast<unsigned>(mark)); });
  }

  FEMTO_INLINE void find_clusters(std::size_t tile) const {
    constexpr int margin = FindClusters::margin_bins;
    constexpr std::uint32_t suppressed_bit = 0x80000000;
    // Copies, which the compiler knows that no store to a mark can change.
    const Tiles tiles = job_.tiles;
    const Span<const std::uint16_t> charge = job_.charge;
    const Span<std::uint16_t> image = image_;
    const Span<std::uint64_t> marks = marks_;
    const Span<std::uint32_t> peaks = peaks_;
    const std::int64_t stride = stride_, top_line = tiles.first_line(tile, tiles.bins) - margin;
    auto* const mark = reinterpret_cast<std::uint8_t*>(marks.address());

    const auto line_of = [=](std::size_t digit) { return DigitKey{tiles.keys[digit]}.line() - top_line; };
    const auto origin =
        static_cast<std::uint32_t>(tiles.first_bin(tile) - margin) * stride_ - FindClusters::margin_pads;
    const auto cell_of = [origin, cells = job_.row_cell](std::size_t digit) -> std::size_t {
      return cells[digit] - origin;
    };
    const auto is_within = [=](std::size_t digit, int bins) {
      return static_cast<std::uint64_t>(line_of(digit) - margin + bins) <
             static_cast<unsigned>(tiles.bins + 2 * bins);
    };
    const auto around = [=](std::size_t digit) {
      return Patch{&image[cell_of(digit)], static_cast<int>(stride)};
    };
    const auto corner_of = [=](std::size_t digit) { return cell_of(digit) - 2 * stride - 2; };

    const std::size_t own_begin = tiles.begin(tile), own_end = tiles.begin(tile + 1);
    std::size_t begin = own_begin, end = own_end;
    while (begin > 0 && is_within(begin - 1, margin - 1)) --begin;
    while (end < tiles.keys.size() && is_within(end, margin - 1)) ++end;
    const std::size_t first = begin, tested = end - begin;
    while (begin > 0 && is_within(begin - 1, margin)) --begin;
    while (end < tiles.keys.size() && is_within(end, margin)) ++end;

    group_.for_each(end - begin,
                    [=](std::size_t i) { image[cell_of(begin + i)] = charge[begin + i] & charge_mask; });
    const std::uint32_t found = group_.list_if(tested, peaks, [=](std::size_t i) {
      const bool is_heard = charge[first + i] < muted_bit;
      return is_peak(around(first + i)) & is_heard;
    });
    group_.for_each(found, [=](std::size_t i) { mark[cell_of(first + peaks[i])] = peak_mark; });
    group_.for_each(found, [=](std::size_t i) {
      const std::size_t digit = first + peaks[i];
      if (!is_within(digit, 4) || is_suppressed(around(digit), mark + cell_of(digit)))
        peaks[i] |= suppressed_bit;
    });
    group_.for_each(found, [=](std::size_t i) {
      if (peaks[i] < suppressed_bit)
        claim_cells(around(first + peaks[i]), marks, corner_of(first + peaks[i]));
    });
    group_.for_each(tested, [=, rules = rules_](std::size_t i) {
      const std::size_t cell = cell_of(first + i);
      image[cell] = rules[mark[cell]](image[cell]);
    });

    const int pads = job_.chamber.pads[DigitKey{tiles.keys[own_begin]}.sector_row() % job_.chamber.rows];
    group_.for_each(found, [&](std::size_t i) {
      const std::size_t digit = first + peaks[i];
      ClusterRecord record{};
      if (peaks[i] >= suppressed_bit || digit < own_begin || digit >= own_end ||
          !sum_cluster(around(digit), {tiles.keys[digit]}, pads, record))
        return;
      record.charge |= digit;
      job_.records[own_begin + compute::Group::add(job_.count[tile], 1)] = record;
    });

    group_.for_each(end - begin, [=](std::size_t i) { image[cell_of(begin + i)] = 0; });
    group_.for_each(found, [=](std::size_t i) {
      const std::size_t digit = first + (peaks[i] & ~suppressed_bit);
      // Neighbouring peaks clear the same words, so the stores are atomic.
      if (peaks[i] >= suppressed_bit) return compute::atomic_store(marks[cell_of(digit) / 8], 0);
      for (std::size_t dt = 0, word = corner_of(digit) / 8; dt < 5; ++dt, word += stride / 8)
        compute::atomic_store(marks[word], 0), compute::atomic_store(marks[word + 1], 0);
    });
  }

 private:
  const FindClusters& job_;
  compute::Group& group_;
  int stride_;
  Span<std::uint16_t> image_;
  Span<std::uint64_t> marks_;
  Span<ShareRule> rules_;
  Span<std::uint32_t> peaks_;
};

}  // namespace

FEMTO_DEVICE void FindClusters::operator()(compute::Group group) const {
  const ChargeMap charge_map(*this, group);
  const std::size_t first = group.index() * tiles_per_group;
  for (std::size_t tile = first; tile < first + tiles_per_group && tile < tiles.first_digit.size(); ++tile)
    charge_map.find_clusters(tile);
}
FEMTO_KERNEL(FindClusters);

// A cluster's time is within 2 bins of its peak's, so only those near a tile's ends can pass another tile's.
FEMTO_DEVICE void PlaceClusters::operator()(compute::Group group) const {
  const std::size_t tile = group.index();
  const auto records_of = [&](std::size_t other) {
    return records.slice(tiles.begin(other), clusters_before[other + 1] - clusters_before[other]);
  };
  const DigitKey first{tiles.keys[tiles.begin(tile)]};
  const int first_bin = tiles.first_bin(tile);
  const auto shares_row = [&](std::size_t other) {
    return other < tiles.first_digit.size() &&
           DigitKey{tiles.keys[tiles.begin(other)]}.sector_row() == first.sector_row();
  };
  const auto sector = static_cast<std::uint8_t>(first.sector_row() / rows);
  const auto row = static_cast<std::uint8_t>(first.sector_row() % rows);
  const Span<const ClusterRecord> own = records_of(tile);
  // Time and pad, which fit in a word, nearly always decide the order, and words are compared by the vector.
  const auto coarse = group.scratch<std::int32_t>(own.size());
  group.for_each(own.size(), [&](std::size_t i) {
    coarse[i] =
        static_cast<std::int32_t>((own[i].place >> 16) - (static_cast<std::uint64_t>(first_bin) << 22));
  });
  group.for_each(own.size(), [&](std::size_t i) {
    std::uint32_t earlier = 0, equal = 0;
    for (const std::int32_t other : coarse) earlier += other < coarse[i], equal += other == coarse[i];
    const ClusterRecord record = own[i];
    const int bin = static_cast<int>(record.place >> 38) - first_bin;
    std::size_t place = clusters_before[tile] + (equal > 1 ? count_before(own, record) : earlier);
    if (bin < 3 && shares_row(tile - 1))
      place -= records_of(tile - 1).size() - count_before(records_of(tile - 1), record);
    if (bin >= tiles.bins - 3 && shares_row(tile + 1)) place += count_before(records_of(tile + 1), record);

    clusters.sector[place] = sector;
    clusters.row[place] = row;
    clusters.time64[place] = static_cast<std::uint32_t>(record.place >> 32);
    clusters.pad64[place] = static_cast<std::uint16_t>(record.place >> 16);
    clusters.sigma_time32[place] = static_cast<std::uint8_t>(record.place >> 8);
    clusters.sigma_pad32[place] = static_cast<std::uint8_t>(record.place);
    clusters.qmax[place] = static_cast<std::uint16_t>(record.charge >> 51);
    clusters.qtot[place] = static_cast<std::uint16_t>(record.charge >> 36 & 0x7FFF);
    clusters.flags[place] = static_cast<std::uint8_t>(record.charge >> 32 & 15);
    const auto digit = static_cast<std::uint32_t>(record.charge);
    peak_digit[place] = source.empty() ? digit : source[digit];
  });
}
FEMTO_KERNEL(PlaceClusters);

}  // namespace femto::tpc
