#include "femto/tpc/compression/kernels/contexts.hpp"

#include "femto/compute/word_stack.hpp"
#include "femto/tpc/compression/kernels/predictor.hpp"

namespace femto::tpc {
namespace {

using compute::Bits;

FEMTO_INLINE Bits from_centre(Bits position) { return min(position & 63, 64 - (position & 63)); }

FEMTO_INLINE Bits log_classes(Bits value, int fine) {
  return (compute::bits_as<std::int32_t>(to_real(value | 1)) >> (23 - fine)) - (127 << fine);
}

// `Levels` on lanes. Decoded levels may be anything, so they are bounded first.
FEMTO_INLINE Bits values_of(Bits level, Levels levels) {
  const auto kept = static_cast<std::int32_t>(levels.kept), most = static_cast<std::int32_t>(levels.most);
  level = level & 0xffff;
  if (kept == 16) return min(level, most);
  const Bits dropped = min(max((level >> (kept - 1)) - 1, 0), 16);
  return min(min(level - (dropped << (kept - 1)), 255) << dropped, most);
}
FEMTO_INLINE Bits levels_of(Bits value, Levels levels) {
  const auto kept = static_cast<std::int32_t>(levels.kept);
  if (kept == 16) return value;
  const Bits dropped = max(log_classes(value, 0) + 1 - kept, 0);
  return (dropped << (kept - 1)) + ((((value << 1) >> dropped) + 1) >> 1);
}

}  // namespace

template <Coded column>
FEMTO_DEVICE void FindContexts<column>::operator()(compute::Rows<float> rows) const {
  const auto load = [&](auto values) { return load_bits(rows, values, 0); };
  const Bits around = load(known.around), shape = column == Coded::shape ? Bits(0) : load(symbols.shape);
  const Bits is_outer = around & 1, crowding = around >> 4 & 3, is_split = min(shape & 12, 1);
  const auto on_pad = (shape & 1) > 0, on_bin = (shape & 2) > 0;
  const auto qtot = [&] { return values_of(load(symbols.qtot), Levels::of_qtot(truncated)); };
  const auto split_or_faint = [&] { return select((is_split == 0) & (qtot() < 48), Bits(2), is_split); };
  Bits context = 0;
  if constexpr (column == Coded::shape) {
    context = crowding << 1 | is_outer;
  } else if constexpr (column == Coded::qtot) {
    context = (around >> 8 & 15) << 2 | select(on_bin, Bits(3), select(on_pad, Bits(2), is_split));
  } else if constexpr (column == Coded::time) {
    context =
        (around >> 20) << 2 | select(on_bin, Bits(3), select(crowding == 0, is_split, split_or_faint()));
  } else if constexpr (column == Coded::pad) {
    context =
        (around >> 16 & 15) << 2 | select(crowding == 0, is_split, select(on_pad, Bits(3), split_or_faint()));
  } else if constexpr (column == Coded::sigma_pad) {
    context =
        select(on_pad, Bits(0), 1 + (is_outer * 3 + split_or_faint()) * 33 + from_centre(load(known.pad)));
  } else if constexpr (column == Coded::sigma_time) {
    const Bits charge = max(log_classes(qtot(), 1) - 5, 0);
    const Bits bright =
        (around >> 12 & 15) << 2 | select(is_split > 0, Bits(3), min((charge >> 1) - 3, 2) & 3);
    context = select(on_bin, Bits(0),
                     1 + select(charge < 6, 64 + (charge << 3 | (load(known.time) >> 3 & 7)), bright));
  } else {
    context =
        min(log_classes(values_of(load(expected_qmax), Levels::of_qmax(truncated)), 1), 19) << 1 | is_split;
  }
  store_bits(rows, contexts, 0, context);
}
FEMTO_KERNEL(FindContexts<Coded::shape>);
FEMTO_KERNEL(FindContexts<Coded::qtot>);
FEMTO_KERNEL(FindContexts<Coded::time>);
FEMTO_KERNEL(FindContexts<Coded::pad>);
FEMTO_KERNEL(FindContexts<Coded::sigma_pad>);
FEMTO_KERNEL(FindContexts<Coded::sigma_time>);
FEMTO_KERNEL(FindContexts<Coded::qmax>);

FEMTO_DEVICE void ExpectPeak::operator()(compute::Rows<float> rows) const {
  const auto share_along = [&](Span<std::uint32_t> width, Span<std::uint32_t> position) {
    const Bits sigma = values_of(load_bits(rows, width, 0), Levels::of_width(truncated)),
               offset = from_centre(load_bits(rows, position, 0));
    // While only the neighbours have any charge, their share is the second moment about the cell.
    return max(1024 - sigma * sigma - (offset * offset >> 2), look_up(shares, sigma));
  };
  const Bits both =
      share_along(symbols.sigma_pad, known.pad) * share_along(symbols.sigma_time, known.time) >> 5;
  const Bits expected = values_of(load_bits(rows, symbols.qtot, 0), Levels::of_qtot(truncated)) * both >> 15;
  store_bits(rows, expected_qmax, 0, levels_of(min(expected, 1023), Levels::of_qmax(truncated)));
}
FEMTO_KERNEL(ExpectPeak);

FEMTO_DEVICE void SubtractPeak::operator()(compute::Item cluster) const {
  qmax[cluster.index] = residual(qmax[cluster.index], expected_qmax[cluster.index], false);
}
FEMTO_KERNEL(SubtractPeak);

}  // namespace femto::tpc
