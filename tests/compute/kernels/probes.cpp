#include "compute/kernels/probes.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::test {

using compute::Lanes;

template <class T>
FEMTO_DEVICE void Apply<T>::operator()(compute::Rows<T> rows) const {
  const Lanes<T> a = rows.load(x);
  const Lanes<T> b = rows.load(y);
  if (function == Function::log) rows.store(out, log(a));
  if (function == Function::exp) rows.store(out, exp(a));
  if (function == Function::sin) rows.store(out, sin(a));
  if (function == Function::cos) rows.store(out, cos(a));
  if (function == Function::atan) rows.store(out, atan(a));
  if (function == Function::atan2) rows.store(out, atan2(a, b));
  if (function == Function::pow) rows.store(out, pow(abs(a), b));
  if (function == Function::sqrt) rows.store(out, sqrt(a));
  if (function == Function::arithmetic) rows.store(out, select(a < b, a * b + a / b, a * a - floor(b)));
}
FEMTO_KERNEL(Apply<double>);
FEMTO_KERNEL(Apply<float>);

template <class T>
FEMTO_DEVICE void LookUp<T>::operator()(compute::Rows<T> rows) const {
  const Lanes<T> value = rows.load(x);
  const auto found = find_interval(knots, knots.size(), value);
  rows.store_whole(interval, to_real(found));
  const compute::LanePointer<T> scratch = rows.scratch();
  const auto first = static_cast<T>(rows.first());
  scratch[0] = clamp(to_real(rows.index()), first, first + static_cast<T>(rows.count() - 1));
  (scratch + 1)[1] = gather(knots, to_index(rows.load_whole(interval) + T{0.5}));
  rows.store_flag(is_exact, scratch[2] == value);
  rows.store(knot_plus_row, scratch[2] + scratch[0]);
}
FEMTO_KERNEL(LookUp<double>);
FEMTO_KERNEL(LookUp<float>);

FEMTO_DEVICE void FillScratch::operator()(compute::Rows<double> rows) const {
  compute::LanePointer<double> next = rows.scratch();
  for (std::size_t i = 0; i < length; ++i, ++next) *next = to_real(rows.index()) + static_cast<double>(i);
  Lanes<double> sum = 0;
  for (std::size_t i = 0; i < length; ++i) sum += rows.scratch()[i];
  rows.store(sums, sum);
}
FEMTO_KERNEL(FillScratch);

template <class T>
FEMTO_DEVICE void Contend<T>::operator()(compute::Item item) const {
  compute::atomic_add(totals[0], values[item.index]);
  compute::atomic_min(totals[1], values[item.index]);
  compute::atomic_max(totals[2], values[item.index]);
  for (T seen = compute::atomic_load(totals[3]);;) {
    const T before = compute::atomic_compare_exchange(totals[3], seen, seen + 1);
    if (before == seen) break;
    seen = before;
  }
}
FEMTO_KERNEL(Contend<std::uint32_t>);
FEMTO_KERNEL(Contend<std::int64_t>);

FEMTO_DEVICE void Reverse::operator()(compute::Group group) const {
  const Span<std::uint32_t> column = values[group.index()];
  const Span<std::uint32_t> total = group.scratch<std::uint32_t>(1);
  const Span<std::uint32_t> copy = group.scratch<std::uint32_t>(column.size());
  group.once([&] { total[0] = 0; });
  group.for_each(column.size(), [&](std::size_t i) {
    copy[i] = column[i];
    compute::atomic_add(total[0], column[i]);
  });
  group.for_each(column.size(), [&](std::size_t i) { column[i] = copy[column.size() - 1 - i]; });
  group.once([&] { sums[group.index()] = total[0]; });
}
FEMTO_KERNEL(Reverse);

FEMTO_DEVICE void TakeExponents::operator()(compute::Group group) const {
  const Span<float> column = values[group.index()];
  group.for_vectors<float>(count, [&](compute::Rows<float> rows) {
    const auto bits = compute::bits_as<std::int32_t>(rows.load(column)) - compute::shift_left<23>(Lanes(127));
    rows.store(column, to_real(compute::shift_right<23>(bits)));
  });
}
FEMTO_KERNEL(TakeExponents);

FEMTO_DEVICE void SumOdd::operator()(compute::Group group) const {
  const Span<std::uint32_t> column = values[group.index()];
  const Span<std::uint32_t> list = group.scratch<std::uint32_t>(column.size() + 1);
  const std::uint32_t odd =
      group.list_if(column.size(), list, [&](std::size_t i) { return column[i] % 2 == 1; });
  group.for_each(odd, [&](std::size_t i) { compute::Group::add(sums[group.index()], column[list[i]]); });
}
FEMTO_KERNEL(SumOdd);

}  // namespace femto::test
