#pragma once

// Strided arrays with known values, and an einsum that shares nothing with the library but its parser.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "femto/tensor/overlap.hpp"
#include "femto/tensor/plan.hpp"
#include "support/support.hpp"

namespace femto::tensor {

inline constexpr std::array all_types = {Type::float32, Type::float64, Type::complex64, Type::complex128};
inline constexpr std::array all_algorithms = {Algorithm::automatic, Algorithm::loops, Algorithm::ttgt,
                                              Algorithm::direct};

struct Chance {
  std::mt19937_64 engine;

  int between(int low, int high) { return low + static_cast<int>(engine() % (high - low + 1)); }
  bool one_in(int count) { return engine() % count == 0; }
  /// Small whole numbers make every sum exact, in any order and precision.
  Scalar value(Type type) { return {1.0 * between(-3, 3), is_complex(type) ? 1.0 * between(-3, 3) : 0}; }

  Layout layout(const Extents& extents, bool is_input) {
    if (one_in(3)) return one_in(2) ? Layout::row_major(extents) : Layout::column_major(extents);
    Indices order(extents.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::shuffle(order, engine);
    Layout made{extents, extents};
    std::int64_t stride = one_in(6) ? 2 : 1;
    for (const int axis : order) {
      made.strides[axis] = is_input && one_in(12) ? 0 : one_in(6) ? -stride : stride;
      stride *= std::max<std::int64_t>(extents[axis], 1) + one_in(4);
    }
    return made;
  }
};

/// Calls `visit(position)` for every position within the extents.
template <class Visit>
void for_positions(const Extents& extents, Visit visit) {
  if (std::ranges::count(extents, 0) > 0) return;
  for (Extents position(extents.size());;) {
    visit(position);
    std::size_t axis = 0;
    while (axis < extents.size() && ++position[axis] == extents[axis]) position[axis++] = 0;
    if (axis == extents.size()) return;
  }
}

/// An array with its gaps and a margin, which must stay as they are.
struct Sample {
  Layout layout;
  std::int64_t origin;
  std::vector<Scalar> values;

  Sample(Chance& chance, Type type, Layout given)
      : layout(std::move(given)), origin(2 - Reach::of(layout).low) {
    values.resize(origin + Reach::of(layout).high + 2);
    for (Scalar& value : values) value = chance.value(type);
  }

  std::int64_t place(const Indices& indices, const Extents& position) const {
    std::int64_t offset = origin;
    for (std::size_t i = 0; i < indices.size(); ++i) offset += position[indices[i]] * layout.strides[i];
    return offset;
  }
};

inline Tensor to_device(Queue& queue, Type type, const std::vector<Scalar>& values) {
  Tensor tensor(queue, type, {std::ssize(values)});
  std::vector<std::byte> bytes(tensor.bytes().size());
  for (std::size_t i = 0; i < values.size(); ++i) write_element(type, bytes.data(), i, values[i]);
  queue.upload(bytes, tensor.bytes());
  return tensor;
}

inline std::vector<Scalar> to_host(Queue& queue, const Tensor& tensor) {
  const std::vector<std::byte> bytes = queue.download(tensor.bytes());
  std::vector<Scalar> values(tensor.layout().size());
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = read_element(tensor.type(), bytes.data(), i);
  return values;
}

struct Case {
  Expression expression;
  Type type;
  Scalar alpha, beta;
  std::vector<Sample> samples;  ///< the inputs, then the output
  std::vector<Scalar> expected;

  Case(Chance& chance, Expression given, const Extents& extents, Type of_type, Scalar factor, Scalar kept,
       bool is_dense = false)
      : expression(std::move(given)), type(of_type), alpha(factor), beta(kept) {
    const auto add = [&](const Indices& indices, bool is_input) {
      const Extents own = select(extents, indices);
      samples.emplace_back(chance, type, is_dense ? Layout::row_major(own) : chance.layout(own, is_input));
    };
    for (const Indices& input : expression.inputs) add(input, true);
    add(expression.output, false);

    Sample& output = samples.back();
    expected = output.values;
    Indices axes(output.layout.rank());
    std::iota(axes.begin(), axes.end(), 0);
    for_positions(output.layout.extents, [&](const Extents& position) {
      expected[output.place(axes, position)] *= beta;
      if (beta == 0.0) output.values[output.place(axes, position)] = {NAN, is_complex(type) ? NAN : 0};
    });
    for_positions(extents, [&](const Extents& position) {
      Scalar term = alpha;
      for (std::size_t i = 0; i < expression.inputs.size(); ++i)
        term *= samples[i].values[samples[i].place(expression.inputs[i], position)];
      expected[output.place(expression.output, position)] += term;
    });
  }

  bool agrees(const Device& device, Queue& queue, const Config& config) const {
    std::vector<Tensor> arrays;
    std::vector<View> views;
    for (const Sample& sample : samples) {
      arrays.push_back(to_device(queue, type, sample.values));
      views.push_back({static_cast<std::byte*>(arrays.back().data()) + sample.origin * element_bytes(type),
                       type, sample.layout});
    }
    contract(device, queue, expression, {views.begin(), views.end() - 1}, views.back(), alpha, beta, config);
    return to_host(queue, arrays.back()) == expected;
  }
};

}  // namespace femto::tensor
