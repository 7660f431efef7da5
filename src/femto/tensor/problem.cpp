#include "femto/tensor/problem.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include <fmt/format.h>

namespace femto::tensor {
namespace {

constexpr std::array<Stride, 3> all_strides = {&Axis::a, &Axis::b, &Axis::c};

std::int64_t stride_size(std::int64_t stride) {
  return stride == 0 ? std::numeric_limits<std::int64_t>::max() : std::abs(stride);
}

}  // namespace

Problem Problem::of(Type type, Indexed a, std::optional<Indexed> b, Indexed c) {
  std::array<Axis, Expression::max_indices> axes{};
  std::array<bool, Expression::max_indices> is_output{};
  Indices order;
  const auto add = [&](Indexed operand, Stride stride) {
    for (std::size_t i = 0; i < operand.indices.size(); ++i) {
      const int index = operand.indices[i];
      if (operand.layout.extents[i] == 1) continue;
      if (std::ranges::count(order, index) == 0) order.push_back(index);
      axes[index].extent = operand.layout.extents[i];
      if (axes[index].extent > 0) axes[index].*stride += operand.layout.strides[i];
      is_output[index] = stride == &Axis::c;
    }
  };
  add(a, &Axis::a);
  if (b) add(*b, &Axis::b);
  add(c, &Axis::c);
  if (order.size() > Expression::max_rank)
    throw InputError(fmt::format("a product has more than {} indices longer than 1", Expression::max_rank));

  Problem problem{type, b.has_value()};
  for (const int index : order) {
    const Axis& axis = axes[index];
    (!is_output[index] ? problem.k
     : axis.b == 0     ? problem.m
     : axis.a == 0     ? problem.n
                       : problem.batch)
        .push_back(axis);
  }
  if (problem.terms() > 0x1p60) throw InputError("a product has more than 2^60 terms");
  return problem;
}

Problem Problem::of(Type type, const MatrixProduct& p) {
  return {type,
          true,
          {},
          folded({{p.m, p.a_m, 0, p.c_m}}),
          folded({{p.n, 0, p.b_n, p.c_n}}),
          folded({{p.k, p.a_k, p.b_k, 0}})};
}

Axes Problem::outputs() const {
  Axes all = batch;
  all.insert(all.end(), m.begin(), m.end());
  all.insert(all.end(), n.begin(), n.end());
  return all;
}

double Problem::terms() const {
  double count = 1;
  for (const Axes* axes : {&batch, &m, &n, &k}) {
    for (const Axis& axis : *axes) count *= static_cast<double>(axis.extent);
  }
  return count;
}

double Problem::flops() const {
  return terms() * (has_b ? (is_complex(type) ? 8 : 2) : (is_complex(type) ? 2 : 1));
}

double Problem::bytes() const {
  double elements = 0;
  for (const Stride stride : all_strides) {
    double count = stride == &Axis::b && !has_b ? 0 : 1;
    for (const Axes* axes : {&batch, &m, &n, &k}) {
      for (const Axis& axis : *axes)
        count *= axis.*stride != 0 || axis.extent == 0 ? static_cast<double>(axis.extent) : 1;
    }
    elements += count;
  }
  return elements * element_bytes(type);
}

Problem Problem::swapped() const {
  Problem other{type, has_b, batch, n, m, k};
  for (Axes* axes : {&other.batch, &other.m, &other.n, &other.k}) {
    for (Axis& axis : *axes) std::swap(axis.a, axis.b);
  }
  return other;
}

std::optional<MatrixProduct> Problem::as_matrices() const {
  std::array<Axis, 3> single;
  std::size_t next = 0;
  for (const Axes& axes : {sorted(m, &Axis::c), sorted(n, &Axis::c), sorted(k, &Axis::a)}) {
    const Axes joined = folded(axes);
    const Axis axis = joined.empty() ? Axis{1, 1, 1, 1} : joined[0];
    for (const std::int64_t value : {axis.extent, axis.a, axis.b, axis.c}) {
      if (joined.size() > 1 || !std::in_range<std::int32_t>(value)) return std::nullopt;
    }
    single[next++] = axis;
  }
  const auto [rows, columns, sums] = single;
  const auto narrow = [](auto... values) {
    return MatrixProduct{0, 0, 0, static_cast<std::int32_t>(values)...};
  };
  return narrow(rows.extent, columns.extent, sums.extent, rows.a, sums.a, sums.b, columns.b, rows.c,
                columns.c);
}

std::int64_t size_of(const Axes& axes) {
  if (std::ranges::count(axes, 0, &Axis::extent) > 0) return 0;
  std::int64_t size = 1;
  for (const Axis& axis : axes) size *= axis.extent;
  return size;
}

Axes sorted(Axes axes, Stride stride) {
  // An insertion sort is stable, and allocates nothing.
  const auto key = [stride](const Axis& axis) { return stride_size(axis.*stride); };
  for (auto next = axes.begin(); next != axes.end(); ++next)
    std::rotate(std::ranges::upper_bound(axes.begin(), next, key(*next), {}, key), next, next + 1);
  return axes;
}

Axes folded(const Axes& axes) {
  Axes joined;
  for (const Axis& axis : axes) {
    if (axis.extent == 1) continue;
    const auto continues = [&](Stride stride) {
      return axis.*stride == joined.back().*stride * joined.back().extent;
    };
    if (!joined.empty() && std::ranges::all_of(all_strides, continues)) {
      joined.back().extent *= axis.extent;
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

std::int64_t least_stride(const Axes& axes, Stride stride) {
  std::int64_t least = stride_size(0);
  for (const Axis& axis : axes) least = std::min(least, stride_size(axis.*stride));
  return least;
}

Axes in_reals(Axes axes, Type type) {
  for (Axis& axis : axes) {
    for (const Stride stride : all_strides) axis.*stride *= is_complex(type) ? 2 : 1;
  }
  return axes;
}

Nest make_nest(const Axes& batch, const Axes& rows, const Axes& columns, const Axes& sums) {
  Nest nest{};
  int part = 0, count = 0;
  for (const Axes* axes : {&batch, &rows, &columns, &sums}) {
    Axes joined = folded(*axes);
    if (joined.empty()) joined.push_back({1, 0, 0, 0});
    if (count + std::ssize(joined) > Nest::max_axes) throw InputError("a product has too many indices");
    for (const Axis& axis : joined) nest.axes[count++] = axis;
    nest.size[part] = size_of(joined);
    nest.first[++part] = count;
  }
  return nest;
}

}  // namespace femto::tensor
