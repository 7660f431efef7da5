#include "femto/tpc/compression/kernels/records.hpp"

#include "femto/tpc/compression/kernels/record_lanes.hpp"

namespace femto::tpc {
namespace {

FEMTO_INLINE Span<const Record> part_of(Span<const Record> records, const compute::Group& group) {
  const std::size_t first = group.index() * records_per_group, left = records.size() - first;
  return records.slice(first, left < records_per_group ? left : records_per_group);
}

template <class Hash>
FEMTO_INLINE void add_to_checksum(compute::Group& group, std::size_t count, std::uint64_t& checksum,
                                  Hash hash) {
  std::uint64_t& sum = group.scratch<std::uint64_t>(1)[0];
  group.find_sum(count, sum, hash);
  group.once([&] { compute::atomic_add(checksum, sum); });
}

FEMTO_INLINE std::size_t first_key_from(Span<const std::uint64_t> keys, std::uint64_t key) {
  std::size_t first = 0;
  for (std::size_t count = keys.size(); count > 0; count /= 2) {
    if (keys[first + count / 2] < key) first += count - count / 2;
  }
  return first;
}

}  // namespace

FEMTO_DEVICE void CheckClusters::operator()(compute::Item part) const {
  const std::size_t count = clusters.row.size();
  std::uint32_t most_time = 0;
  for (std::size_t i = part.index * chunk; i < (part.index + 1) * chunk && i < count; ++i) {
    const std::uint32_t row = clusters.row[i], time = clusters.time64[i];
    if (clusters.sector[i] >= lines.sectors || row >= lines.rows.size() ||
        clusters.pad64[i] > 64 * lines.rows[row].pads - 32 || time >> 24 != 0)
      compute::atomic_max(summary[0].last_bad_row, static_cast<std::uint32_t>(count - i));
    most_time = time > most_time ? time : most_time;
  }
  compute::atomic_max(summary[0].most_time, most_time);
}
FEMTO_KERNEL(CheckClusters);

FEMTO_INLINE void MakeRecords::operator()(BitRows rows) const {
  const auto load = [&](auto column) { return load_bits(rows, column); };
  const Bits row = load(clusters.row);
  UnpackedRecords record{load(clusters.qtot),
                         load(clusters.qmax),
                         load(clusters.sigma_pad32),
                         load(clusters.sigma_time32),
                         load(clusters.pad64),
                         load(clusters.time64),
                         load(clusters.sector) * row_count + row,
                         load(clusters.flags),
                         row};
  if (truncated) record.convert_truncated<levels_of>();
  record.store(rows, records);
}
FEMTO_KERNEL(MakeRecords);

FEMTO_DEVICE void KeyRecords::operator()(compute::Item i) const {
  const Record& record = records[i.index];
  keys[i.index] = std::uint64_t{record.line} << time_bits | record.time;
}
FEMTO_KERNEL(KeyRecords);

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
  const Span<const Record> own = part_of(records, group);
  const Span<Record> as_decoded = group.scratch<Record>(records_per_group);
  group.for_vectors<float>(own.size(), [&, job = *this](BitRows all) {
    const BitRows rows = all.up_to(own.size());
    const auto store = [&](auto column, Bits values) {
      store_bits(rows, column, group.index() * records_per_group, values);
    };
    UnpackedRecords record = UnpackedRecords::load(rows, own);
    const Bits off_pad = min(record.sigma_pad | (record.pad & 63), 1),
               off_bin = min(record.sigma_time | (record.time & 63), 1);
    store(job.symbols.shape, (record.flags << 2) + 3 - (off_bin << 1 | off_pad));
    store(job.symbols.qtot, record.qtot), store(job.symbols.qmax, record.qmax);
    store(job.symbols.sigma_pad, record.sigma_pad), store(job.symbols.sigma_time, record.sigma_time);
    store(job.known.pad, record.pad), store(job.known.time, record.time);
    if (job.truncated) record.convert_truncated<values_of>();
    record.store(rows, as_decoded);
  });
  add_to_checksum(group, own.size(), checksum[0], [&](std::size_t i) { return as_decoded[i].hash(); });
}
FEMTO_KERNEL(SpreadRecords);

FEMTO_DEVICE void WriteClusters::operator()(compute::Group group) const {
  const Span<const Record> own = part_of(records, group);
  const float per_row = 1.0F / static_cast<float>(row_count);
  group.for_vectors<float>(own.size(), [&, out = clusters](BitRows all) {
    const BitRows rows = all.up_to(own.size());
    const auto store = [&](auto column, Bits values) {
      store_bits(rows, column, group.index() * records_per_group, values);
    };
    const UnpackedRecords record = UnpackedRecords::load(rows, own);
    const Bits sector = to_index((to_real(record.line) + 0.5F) * per_row);
    store(out.sector, sector), store(out.row, record.line - sector * row_count);
    store(out.time64, record.time), store(out.pad64, record.pad);
    store(out.sigma_time32, record.sigma_time), store(out.sigma_pad32, record.sigma_pad);
    store(out.qmax, record.qmax), store(out.qtot, record.qtot), store(out.flags, record.flags);
  });
  add_to_checksum(group, own.size(), checksum[0], [&](std::size_t i) {
    compute::prefetch(own, own.size() + i);  // the next group's
    return own[i].hash();
  });
}
FEMTO_KERNEL(WriteClusters);

}  // namespace femto::tpc
