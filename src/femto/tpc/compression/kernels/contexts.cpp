#include "femto/tpc/compression/kernels/contexts.hpp"

#include "femto/tpc/compression/kernels/predictor.hpp"
#include "femto/tpc/compression/kernels/record_lanes.hpp"

namespace femto::tpc {
namespace {

FEMTO_INLINE Bits from_centre(Bits position) { return min(position & 63, 64 - (position & 63)); }

/// The share of a cluster's charge in its highest cell along one axis, times 2^10.
FEMTO_INLINE Bits peak_share(Bits sigma, Bits position) {
  const Bits variance = sigma * sigma, offset = from_centre(position);
  // 0.73/(1 + 0.6 sigma^2), with sigma in 1/32 of a cell. The half keeps each quotient three or more units in
  // the last place from a whole number, so it rounds down alike on every back end.
  const Bits if_wide = to_index(1'276'000.5F / to_real(1707 + variance));
  // While only the neighbours have any charge, their share is the second moment about the cell.
  return max(1024 - variance - (offset * offset >> 2), if_wide);
}

}  // namespace

template <Coded column>
FEMTO_INLINE void FindContexts<column>::operator()(compute::Rows<float> rows) const {
  const auto load = [&](auto values) { return load_bits(rows, values); };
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
    const Levels widths = Levels::of_width(truncated), peaks = Levels::of_qmax(truncated);
    const Bits share = peak_share(values_of(load(symbols.sigma_pad), widths), load(known.pad)) *
                           peak_share(values_of(load(symbols.sigma_time), widths), load(known.time)) >>
                       5;
    const Bits expected = levels_of(min(qtot() * share >> 15, 1023), peaks);
    store_bits(rows, known.expected_qmax, 0, expected);
    context = min(log_classes(values_of(expected, peaks), 1), 19) << 1 | is_split;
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

FEMTO_DEVICE void FindSimpleContexts::operator()(compute::Item i) const {
  contexts[i.index] = shape.empty() ? i.index % TrackField::count : shape[i.index] & 1;
}
FEMTO_KERNEL(FindSimpleContexts);

FEMTO_DEVICE void SubtractPeak::operator()(compute::Item cluster) const {
  qmax[cluster.index] = residual(qmax[cluster.index], expected_qmax[cluster.index], false);
}
FEMTO_KERNEL(SubtractPeak);

}  // namespace femto::tpc
