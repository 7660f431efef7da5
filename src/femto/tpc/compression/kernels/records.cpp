#include "femto/tpc/compression/kernels/records.hpp"

#include "femto/tpc/compression/kernels/predictor.hpp"

namespace femto::tpc {
namespace {

template <class Convert>
FEMTO_INLINE Record with_amounts(Record record, bool truncated, Convert convert) {
  record.qtot = static_cast<std::uint16_t>(convert(Levels::of_qtot(truncated), record.qtot));
  record.qmax = static_cast<std::uint16_t>(convert(Levels::of_qmax(truncated), record.qmax));
  record.sigma_pad = static_cast<std::uint8_t>(convert(Levels::of_width(truncated), record.sigma_pad));
  record.sigma_time = static_cast<std::uint8_t>(convert(Levels::of_width(truncated), record.sigma_time));
  return record;
}

FEMTO_INLINE Record with_values(const Record& record, bool truncated) {
  return truncated ? with_amounts(record, true,
                                  [](Levels levels, std::uint32_t level) { return levels.value(level); })
                   : record;
}

FEMTO_INLINE std::size_t first_key_from(Span<const std::uint64_t> keys, std::uint64_t key) {
  std::size_t first = 0;
  for (std::size_t count = keys.size(); count > 0; count /= 2) {
    if (keys[first + count / 2] < key) first += count - count / 2;
  }
  return first;
}

// Heapsort: any number of clusters may share a time.
FEMTO_DEVICE void sort_at_same_time(Span<std::uint32_t> order, Span<const Record> records) {
  const auto sift = [&](std::uint32_t moved, std::size_t hole, std::size_t size) {
    for (std::size_t child = 2 * hole + 1; child < size; hole = child, child = 2 * hole + 1) {
      if (child + 1 < size && records[order[child]].precedes_at_same_time(records[order[child + 1]])) ++child;
      if (!records[moved].precedes_at_same_time(records[order[child]])) break;
      order[hole] = order[child];
    }
    order[hole] = moved;
  };
  for (std::size_t parent = order.size() / 2; parent-- > 0;) sift(order[parent], parent, order.size());
  for (std::size_t last = order.size(); last-- > 1;) {
    const std::uint32_t moved = order[last];
    order[last] = order[0];
    sift(moved, 0, last);
  }
}

}  // namespace

FEMTO_DEVICE void MakeRecords::operator()(compute::Item part) const {
  const auto rows = static_cast<std::uint32_t>(lines.rows.size());
  std::uint32_t most_time = 0;
  for (std::size_t i = part.index * chunk; i < (part.index + 1) * chunk && i < records.size(); ++i) {
    const std::uint8_t sector = clusters.sector[i], row = clusters.row[i];
    const Record record{
        clusters.time64[i],      clusters.pad64[i], static_cast<std::uint16_t>(sector * rows + row),
        clusters.qmax[i],        clusters.qtot[i],  clusters.sigma_time32[i],
        clusters.sigma_pad32[i], clusters.flags[i], row};
    if (sector >= lines.sectors || row >= rows || record.pad > 64 * lines.rows[row].pads - 32 ||
        record.time >> 24 != 0)
      compute::atomic_max(summary[0].last_bad_row, static_cast<std::uint32_t>(records.size() - i));
    records[i] = truncated
                     ? with_amounts(record, true,
                                    [](Levels levels, std::uint32_t value) { return levels.level(value); })
                     : record;
    most_time = record.time > most_time ? record.time : most_time;
  }
  compute::atomic_max(summary[0].most_time, most_time);
}
FEMTO_KERNEL(MakeRecords);

FEMTO_DEVICE void KeyRecords::operator()(compute::Item i) const {
  const Record& record = records[order[i.index]];
  keys[i.index] = std::uint64_t{record.line} << time_bits | record.time;
}
FEMTO_KERNEL(KeyRecords);

FEMTO_DEVICE void BreakTies::operator()(compute::Item i) const {
  if (i.index > 0 && keys[i.index - 1] == keys[i.index]) return;
  std::size_t count = 1;
  while (i.index + count < keys.size() && keys[i.index + count] == keys[i.index]) ++count;
  if (count > 1) sort_at_same_time(order.slice(i.index, count), records);
}
FEMTO_KERNEL(BreakTies);

FEMTO_DEVICE void FindLineStarts::operator()(compute::Item line) const {
  starts[line.index] =
      offset + static_cast<std::uint32_t>(first_key_from(keys, std::uint64_t{line.index} << time_bits));
}
FEMTO_KERNEL(FindLineStarts);

FEMTO_DEVICE void MarkAdjacent::operator()(compute::Item member) const {
  constexpr std::size_t most_neighbours = 1000;  // only a pile of duplicates has more
  const Record own = records[members[member.index]];
  const std::uint64_t line = std::uint64_t{own.line} << time_bits;
  const std::size_t first = first_key_from(keys, line | (own.time > time_reach ? own.time - time_reach : 0));
  for (std::size_t i = first; i < keys.size() && i < first + most_neighbours; ++i) {
    const Record& other = records[order[i]];
    if (other.line != own.line || other.time > own.time + time_reach) break;
    if (other.pad + pad_reach >= own.pad && other.pad <= own.pad + pad_reach)
      compute::atomic_max(fates[order[i]], member_fates[member.index]);
  }
}
FEMTO_KERNEL(MarkAdjacent);

FEMTO_DEVICE void MarkOnTrack::operator()(compute::Item member) const {
  if (compute::atomic_max(fates[members[member.index]], Fate::on_track) == Fate::on_track)
    compute::atomic_add(clashes[0], 1);
}
FEMTO_KERNEL(MarkOnTrack);

FEMTO_DEVICE void FlagUnattached::operator()(compute::Item cluster) const {
  const std::uint32_t fate = fates[cluster.index];
  fates[cluster.index] = fate == Fate::kept || (fate == Fate::isolated && keeps_isolated) ? 1 : 0;
}
FEMTO_KERNEL(FlagUnattached);

FEMTO_DEVICE void OrderRecords::operator()(compute::Item cluster) const {
  ordered[cluster.index] = records[order[cluster.index]];
}
FEMTO_KERNEL(OrderRecords);

FEMTO_DEVICE void SpreadRecords::operator()(compute::Group group) const {
  const Span<std::uint64_t> sum = group.scratch<std::uint64_t>(1);
  const std::size_t first = group.index() * chunk,
                    count = records.size() - first < chunk ? records.size() - first : chunk;
  group.once([&] { sum[0] = 0; });
  group.for_each(count, [&, job = *this](std::size_t offset) {
    const std::size_t i = first + offset;
    const Record record = job.records[i];
    const bool on_pad = (record.sigma_pad | (record.pad & 63)) == 0,
               on_bin = (record.sigma_time | (record.time & 63)) == 0;
    job.symbols.shape[i] = record.flags * 4 + 2 * on_bin + on_pad;
    job.symbols.qtot[i] = record.qtot, job.symbols.qmax[i] = record.qmax;
    job.symbols.sigma_pad[i] = record.sigma_pad, job.symbols.sigma_time[i] = record.sigma_time;
    job.known.pad[i] = record.pad, job.known.time[i] = record.time;
    compute::Group::add(sum[0], with_values(record, job.truncated).hash());
  });
  group.once([&] { compute::atomic_add(checksum[0], sum[0]); });
}
FEMTO_KERNEL(SpreadRecords);

FEMTO_DEVICE void GatherRecords::operator()(compute::Item cluster) const {
  const std::size_t i = cluster.index;
  records[i] = with_values(
      {known.time[i], static_cast<std::uint16_t>(known.pad[i]), known.line[i],
       static_cast<std::uint16_t>(restore(symbols.qmax[i], expected_qmax[i], false)),
       static_cast<std::uint16_t>(symbols.qtot[i]), static_cast<std::uint8_t>(symbols.sigma_time[i]),
       static_cast<std::uint8_t>(symbols.sigma_pad[i]), static_cast<std::uint8_t>(symbols.shape[i] >> 2), 0},
      truncated);
}
FEMTO_KERNEL(GatherRecords);

FEMTO_DEVICE void FindSimpleContexts::operator()(compute::Item i) const {
  contexts[i.index] = shape.empty() ? i.index % TrackField::count : shape[i.index] & 1;
}
FEMTO_KERNEL(FindSimpleContexts);

FEMTO_DEVICE void WriteLines::operator()(compute::Item line) const {
  std::uint32_t a = attached_start[line.index], u = line_start[line.index];
  const std::uint32_t a_end = attached_start[line.index + 1], u_end = line_start[line.index + 1];
  const std::size_t first = a + u - line_start[0];
  const Span<std::uint32_t> own = order.slice(first, a_end - a + u_end - u);
  const std::uint64_t line_key = std::uint64_t{line.index} << time_bits;
  std::size_t filled = 0;
  while (a < a_end && u < u_end) {
    const auto takes_it = static_cast<std::uint32_t>(attached_keys[a] - line_key <= records[u].time);
    own[filled++] = u + ((attached[a] - u) & (0 - takes_it));  // a branch would be mispredicted half the time
    a += takes_it, u += 1 - takes_it;
  }
  while (a < a_end) own[filled++] = attached[a++];
  while (u < u_end) own[filled++] = u++;

  const ClusterTable<OnDevice> out = clusters;  // a copy, which stores of bytes cannot alias
  const Span<const Record> all = records;
  const auto sector = static_cast<std::uint8_t>(line.index / rows),
             row = static_cast<std::uint8_t>(line.index % rows);
  // A short loop without branches has many of its cache misses in flight at once.
  std::uint32_t ties = 0;
  for (std::size_t i = 1; i < own.size(); ++i) ties += all[own[i]].time == all[own[i - 1]].time;
  for (std::size_t i = 0, end = 1; ties > 0; i = end++) {
    while (end < own.size() && all[own[end]].time == all[own[i]].time) ++end, --ties;
    if (end - i > 1) sort_at_same_time(own.slice(i, end - i), all);
  }
  std::uint64_t sum = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const Record record = all[own[i]];
    const std::size_t at = first + i;
    out.sector[at] = sector, out.row[at] = row, out.time64[at] = record.time, out.pad64[at] = record.pad;
    out.sigma_time32[at] = record.sigma_time, out.sigma_pad32[at] = record.sigma_pad;
    out.qmax[at] = record.qmax, out.qtot[at] = record.qtot, out.flags[at] = record.flags;
    sum += record.hash();
  }
  if (!own.empty()) compute::atomic_add(checksum[0], sum);
}
FEMTO_KERNEL(WriteLines);

}  // namespace femto::tpc
