#include "femto/tpc/kernels/digits.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::tpc {

FEMTO_DEVICE void KeyDigits::operator()(compute::Item digit) const {
  const std::size_t i = digit.index;
  const Chamber& chamber = conditions.chamber;
  const int sector = digits.sector[i], row = digits.row[i], pad = digits.pad[i];
  if (sector >= chamber.all_sectors || row >= chamber.rows || pad >= chamber.pads[row] ||
      digits.time[i] >= static_cast<std::uint32_t>(chamber.time_bins) || digits.charge4[i] > most_charge4) {
    compute::atomic_min(first_bad[0], static_cast<std::uint32_t>(i));
    keys[i] = 0;
    return;
  }
  keys[i] = DigitKey::of(sector * chamber.rows + row, digits.time[i], pad).bits;
  unsigned sixteenths = 4U * digits.charge4[i];
  const auto place = [&] { return sector * chamber.sector_pads + chamber.first_pad[row] + pad; };
  if (!conditions.pad_correction.empty()) {
    sixteenths = static_cast<unsigned>(static_cast<float>(sixteenths) * conditions.pad_correction[place()]);
    if (sixteenths > charge_mask) sixteenths = charge_mask;
  }
  if (!conditions.pad_noisy.empty() && conditions.pad_noisy[place()] != 0) sixteenths |= muted_bit;
  charge[i] = static_cast<std::uint16_t>(sixteenths);
}
FEMTO_KERNEL(KeyDigits);

FEMTO_DEVICE void PermuteCharges::operator()(compute::Item digit) const {
  to[digit.index] = from[source[digit.index]];
}
FEMTO_KERNEL(PermuteCharges);

FEMTO_DEVICE void MarkTiles::operator()(compute::Item digit) const {
  const std::size_t i = digit.index;
  const DigitKey key{keys[i]}, before{keys[i > 0 ? i - 1 : 0]};
  const std::int64_t into_tile = static_cast<std::uint32_t>(key.time()) % tile_bins;
  row_cell[i] = key.time() * stride + key.pad();
  starts_tile[i] = i == 0 || key.line() - before.line() > into_tile;
  if (i > 0 && key.bits <= before.bits) compute::atomic_min(first_disorder[0], static_cast<std::uint32_t>(i));
}
FEMTO_KERNEL(MarkTiles);

FEMTO_DEVICE void MuteNoisyPads::operator()(compute::Group group) const {
  // O2's rule: a pad is noisy if it has digits in over half of a window, or in so many bins in a row, and
  // never reaches a real signal's 700 counts.
  constexpr std::uint32_t most_occupied = noise_window / 2, noisy_run = 200, signal = 700 * 16;
  const std::size_t tile = group.index();
  const std::int64_t window = tiles.first_line(tile, noise_window);
  if (tile > 0 && tiles.first_line(tile - 1, noise_window) == window) return;
  std::size_t end_tile = tile + 1;
  while (end_tile < tiles.first_digit.size() && tiles.first_line(end_tile, noise_window) == window)
    ++end_tile;
  const std::size_t begin = tiles.begin(tile), end = tiles.begin(end_tile);
  if (end - begin < noisy_run) return;

  const int pads = chamber.pads[DigitKey{tiles.keys[begin]}.sector_row() % chamber.rows];
  const Span<std::uint32_t> occupied = group.scratch<std::uint32_t>(pads);
  group.for_each(pads, [&](std::size_t pad) { occupied[pad] = 0; });
  group.for_each(end - begin, [&](std::size_t i) {
    compute::Group::add(occupied[DigitKey{tiles.keys[begin + i]}.pad()], 1);
  });
  group.for_each(pads, [&](std::size_t pad) {
    if (occupied[pad] < noisy_run) return;
    bool is_noisy = occupied[pad] > most_occupied;
    std::uint32_t run = 0;
    std::int64_t last_line = -1;
    for (std::size_t i = begin; i < end; ++i) {
      const DigitKey key{tiles.keys[i]};
      if (key.pad() != static_cast<int>(pad)) continue;
      if ((charge[i] & charge_mask) >= signal) return;
      run = key.line() == last_line + 1 ? run + 1 : 1;
      last_line = key.line();
      is_noisy |= run >= noisy_run;
    }
    for (std::size_t i = begin; is_noisy && i < end; ++i) {
      if (DigitKey{tiles.keys[i]}.pad() == static_cast<int>(pad)) charge[i] |= muted_bit;
    }
  });
}
FEMTO_KERNEL(MuteNoisyPads);

}  // namespace femto::tpc
