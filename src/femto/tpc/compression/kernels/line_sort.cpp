#include "femto/tpc/compression/kernels/line_sort.hpp"

#include "femto/tpc/compression/kernels/record_lanes.hpp"

namespace femto::tpc {
namespace {

FEMTO_INLINE std::uint32_t line_at(const ListedRecords& from, std::size_t i) {
  return from.records[from.list[i]].line;
}
FEMTO_INLINE std::uint32_t line_at(const DecodedRecords& from, std::size_t i) { return from.known.line[i]; }

FEMTO_INLINE void fetch(compute::Group& group, const ListedRecords& from, std::size_t first,
                        Span<Record> to) {
  group.for_each(to.size(), [&](std::size_t i) { to[i] = from.records[from.list[first + i]]; });
}
FEMTO_INLINE void fetch(compute::Group& group, const DecodedRecords& from, std::size_t first,
                        Span<Record> to) {
  group.for_vectors<float>(to.size(), [&](BitRows all) {
    const BitRows rows = all.up_to(to.size());
    const auto load = [&](auto column) { return load_bits(rows, column, first); };
    const auto& [symbols, known, truncated] = from;
    const Bits folded = load(symbols.qmax) & 0x1ffff, half = folded >> 1;
    const Bits qmax = load(known.expected_qmax) + select((folded & 1) == 0, half, -1 - half);
    UnpackedRecords record{load(symbols.qtot),
                           qmax & 0xffff,
                           load(symbols.sigma_pad),
                           load(symbols.sigma_time),
                           load(known.pad),
                           load(known.time),
                           load(known.line),
                           load(symbols.shape) >> 2 & 0xff,
                           0};
    if (truncated) record.convert_truncated<values_of>();
    record.store(rows, to);
  });
}

// For one thread, and any number of records.
FEMTO_DEVICE void heapsort(Span<Record> records) {
  const auto sift = [&](Record moved, std::size_t hole, std::size_t size) {
    for (std::size_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
      if (child + 1 < size && records[child].precedes(records[child + 1])) ++child;
      if (!moved.precedes(records[child])) break;
      records[hole] = records[child];
    }
    records[hole] = moved;
  };
  for (std::size_t parent = records.size() / 2; parent-- > 0;) sift(records[parent], parent, records.size());
  for (std::size_t last = records.size(); last-- > 1;) {
    const Record moved = records[last];
    records[last] = records[0];
    sift(moved, 0, last);
  }
}

/// A counting sort into buckets of time leaves each record near its place, which lanes then find by comparing
/// it with its neighbours. Neither step has a branch that depends on a record.
class LineSorter {
 public:
  FEMTO_INLINE LineSorter(compute::Group& group, Span<Record> line)
      : group_(group),
        line_(line),
        buckets_(line.size() / records_per_bucket + 1),
        bucket_start_(group.scratch<std::uint32_t>(buckets_ + 1)),
        bounds_(group.scratch<compute::Bounds>(1)),
        largest_(group.scratch<Largest>(1)),
        bucketed_(group.scratch<Record>(line.size())),
        places_(group.scratch<std::int32_t>(compute::round_up(line.size(), 16))),
        padded_times_(group.scratch<std::int32_t>(places_.size() + 2 * most_reach)),
        times_(padded_times_.slice(most_reach, line.size())),
        spots_(reinterpret_cast<std::uint32_t*>(times_.address()), line.size()) {}

  FEMTO_INLINE void sort() {
    spread_by_time();
    Largest largest = count_buckets();
    // Collisions that are far apart crowd a few buckets.
    for (int round = 0; round < 3 && largest.of_all > cheap_reach; ++round) {
      spread_evenly();
      largest = count_buckets();
    }
    fill_buckets();
    if (largest.of_all > most_reach) sort_crowded_buckets();
    find_places(largest.within_reach);
    move(bucketed_, line_);
    break_ties();
  }

 private:
  using Times = compute::Lanes<std::int32_t>;
  struct Largest {
    std::uint32_t of_all, within_reach;
  };
  // `find_places` makes as many comparisons for each record as the fullest bucket has records. Beyond
  // `cheap_reach`, the buckets are evened out first.
  static constexpr std::uint32_t cheap_reach = 48, most_reach = SortLines::most_reach;
  static constexpr std::size_t records_per_bucket = 3;

  FEMTO_INLINE void move(Span<const Record> from, Span<Record> to) {
    group_.for_each(from.size(), [&](std::size_t i) {
      const std::int32_t place = places_[i], time = static_cast<std::int32_t>(from[i].time);
      to[place] = from[i], times_[place] = time;
      compute::prefetch(line_, line_.size() + i);  // the next line
    });
  }

  FEMTO_INLINE void spread_by_time() {
    group_.find_bounds(line_.size(), bounds_[0], [&](std::size_t i) { return line_[i].time; });
    const std::uint32_t earliest = bounds_[0].least, scale = UINT32_MAX / (bounds_[0].most - earliest + 1);
    group_.for_each(line_.size(), [&](std::size_t i) { spots_[i] = (line_[i].time - earliest) * scale; });
  }

  // Gives each bucket a share of the spots that is its share of the records.
  FEMTO_INLINE void spread_evenly() {
    const std::uint32_t scale = UINT32_MAX / static_cast<std::uint32_t>(line_.size());
    group_.for_each(line_.size(), [&](std::size_t i) {
      const std::uint64_t within_bucket = std::uint64_t{spots_[i]} * buckets_ & UINT32_MAX;
      const std::uint32_t begin = bucket_start_[bucket_of(i)] * scale,
                          end = bucket_start_[bucket_of(i) + 1] * scale;
      spots_[i] = begin + static_cast<std::uint32_t>(within_bucket * (end - begin) >> 32);
    });
  }

  FEMTO_INLINE std::size_t bucket_of(std::size_t i) const {
    return std::uint64_t{spots_[i]} * buckets_ >> 32;
  }

  FEMTO_INLINE Largest count_buckets() {
    group_.for_each(buckets_, [&](std::size_t bucket) { bucket_start_[bucket] = 0; });
    group_.for_each(line_.size(), [&](std::size_t i) {
      places_[i] = static_cast<std::int32_t>(compute::Group::add(bucket_start_[bucket_of(i)], 1));
    });
    group_.once([&] {
      Largest largest{};
      std::uint32_t start = 0;
      for (std::size_t bucket = 0; bucket < buckets_; ++bucket) {
        const std::uint32_t size = bucket_start_[bucket], reach = size <= most_reach ? size : 0;
        largest.of_all = size > largest.of_all ? size : largest.of_all;
        largest.within_reach = reach > largest.within_reach ? reach : largest.within_reach;
        bucket_start_[bucket] = start;
        start += size;
      }
      bucket_start_[buckets_] = start;
      largest_[0] = largest;
    });
    return largest_[0];
  }

  FEMTO_INLINE void fill_buckets() {
    group_.for_each(line_.size(), [&](std::size_t i) {
      places_[i] += static_cast<std::int32_t>(bucket_start_[bucket_of(i)]);
    });
    move(line_, bucketed_);
  }

  FEMTO_INLINE void sort_crowded_buckets() {
    group_.for_each(buckets_, [&](std::size_t bucket) {
      const std::uint32_t begin = bucket_start_[bucket], end = bucket_start_[bucket + 1];
      if (end - begin <= most_reach) return;
      heapsort(bucketed_.slice(begin, end - begin));
      for (std::uint32_t i = begin; i < end; ++i) times_[i] = static_cast<std::int32_t>(bucketed_[i].time);
    });
  }

  FEMTO_INLINE void find_places(std::uint32_t reach) {
    group_.for_each(reach, [&](std::size_t i) { padded_times_[most_reach - 1 - i] = 0; });
    group_.for_each(reach + places_.size() - line_.size(),
                    [&](std::size_t i) { padded_times_[most_reach + line_.size() + i] = INT32_MAX; });
    group_.for_vectors<float>(line_.size(), [&](compute::Rows<float> rows) {
      const auto from = [&](std::size_t first) {
        return rows.load(padded_times_.slice(first, places_.size()));
      };
      const Times time = from(most_reach);
      Times place = rows.index(), overtaken = 0;
      for (std::size_t distance = 1; distance < reach; ++distance) {
        place = select(from(most_reach + distance) < time, place + 1, place);
        overtaken = select(from(most_reach - distance) > time, overtaken + 1, overtaken);
      }
      rows.store(places_, place - overtaken);
    });
  }

  FEMTO_INLINE void break_ties() {
    group_.for_each(line_.size() - 1, [&](std::size_t i) {
      if (times_[i] != times_[i + 1] || (i > 0 && times_[i - 1] == times_[i])) return;
      std::size_t end = i + 2;
      while (end < line_.size() && times_[end] == times_[i]) ++end;
      heapsort(line_.slice(i, end - i));
    });
  }

  compute::Group& group_;
  Span<Record> line_;
  std::size_t buckets_;
  Span<std::uint32_t> bucket_start_;
  Span<compute::Bounds> bounds_;
  Span<Largest> largest_;
  Span<Record> bucketed_;
  Span<std::int32_t> places_;  // first within the bucket, and then within the line
  Span<std::int32_t> padded_times_, times_;
  Span<std::uint32_t>
      spots_;  // fractions of 2^32 that never fall as time grows; `times_` later takes their memory
};

}  // namespace

template <class Source>
FEMTO_DEVICE void CountLines<Source>::operator()(compute::Group group) const {
  const Span<std::uint32_t> own = group.scratch<std::uint32_t>(chunks.lines);
  const std::size_t chunk = group.index(), first = chunk * chunks.size(), stride = chunks.count();
  group.for_each(own.size(), [&](std::size_t line) { own[line] = 0; });
  group.for_each(chunks.size_of(chunk),
                 [&](std::size_t i) { compute::Group::add(own[line_at(source, first + i)], 1); });
  group.for_each(own.size(), [&](std::size_t line) { counts[line * stride + chunk] = own[line]; });
}
FEMTO_KERNEL(CountLines<ListedRecords>);
FEMTO_KERNEL(CountLines<DecodedRecords>);

template <class Source>
FEMTO_DEVICE void DealRecords<Source>::operator()(compute::Group group) const {
  const Span<Record> fetched = group.scratch<Record>(batch);
  const Span<std::uint32_t> place = group.scratch<std::uint32_t>(batch),
                            next = group.scratch<std::uint32_t>(chunks.lines);
  const std::size_t chunk = group.index(), first = chunk * chunks.size(), stride = chunks.count();
  group.for_each(next.size(), [&](std::size_t line) { next[line] = places[line * stride + chunk]; });
  const DealRecords job = *this;  // a copy, which the stores cannot alias
  for (std::size_t done = 0, size = chunks.size_of(chunk); done < size; done += batch) {
    const Span<Record> records = fetched.slice(0, size - done < batch ? size - done : batch);
    fetch(group, job.source, first + done, records);
    group.for_each(records.size(), [&](std::size_t i) {
      place[i] = compute::Group::add(next[records[i].line], 1);
      compute::prefetch(job.dealt, place[i]);
    });
    group.for_each(records.size(), [&](std::size_t i) { job.dealt[place[i]] = records[i]; });
  }
}
FEMTO_KERNEL(DealRecords<ListedRecords>);
FEMTO_KERNEL(DealRecords<DecodedRecords>);

FEMTO_DEVICE void PickLineStarts::operator()(compute::Item line) const {
  starts[line.index] = line.index < chunks.lines ? places[line.index * chunks.count()]
                                                 : static_cast<std::uint32_t>(chunks.records);
}
FEMTO_KERNEL(PickLineStarts);

FEMTO_DEVICE void SortLines::operator()(compute::Group group) const {
  const std::uint32_t first = starts[group.index()], size = starts[group.index() + 1] - first;
  if (size > 1) LineSorter(group, records.slice(first, size)).sort();
}
FEMTO_KERNEL(SortLines);

}  // namespace femto::tpc
