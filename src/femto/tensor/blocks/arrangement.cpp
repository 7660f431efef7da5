#include "femto/tensor/blocks/arrangement.hpp"

#include <cmath>
#include <limits>

namespace femto::tensor {
namespace {

// A pair stays packed if it is antisymmetric in the other tensor that has its indices too.
Matrices as_matrices(LabelledBlocks tensor, const Indices& rows, const LabelledBlocks& shares_rows,
                     const Indices& columns, const LabelledBlocks& shares_columns) {
  Indices order = rows;
  order.insert(order.end(), columns.begin(), columns.end());
  Matrices made{tensor.shape(), tensor.follow(order)};
  made.shape.rows = tensor.legs_with(rows);
  made.shape.columns = tensor.legs_with(columns);
  std::erase_if(made.shape.antisymmetric, [&](std::array<int, 2> pair) {
    const int first = tensor.indices[pair[0]], second = tensor.indices[pair[1]];
    return !shares_rows.is_antisymmetric_in(first, second) &&
           !shares_columns.is_antisymmetric_in(first, second);
  });
  made.is_stored = made.shape == tensor.shape();
  if (!made.is_stored) made.shape.row_charges.reset();
  return made;
}

// The orders worth trying for the indices of two tensors. The first, with the longest legs last, is the
// quickest to list, and makes the products of one tensor share their groupings.
std::array<Indices, 3> index_orders(const LabelledBlocks& one, const LabelledBlocks& other) {
  Indices by_extent = one.shared_with(other);
  std::ranges::stable_sort(by_extent, {},
                           [&](int index) { return one.shape().legs[one.leg_with(index)].extent(); });
  return {by_extent, one.shared_with(other), other.shared_with(one)};
}

double elements_of(const Matrices& matrices, const LabelledBlocks& tensor) {
  const std::size_t unpacked = tensor.shape().antisymmetric.size() - matrices.shape.antisymmetric.size();
  return static_cast<double>(tensor.layout->size() + 1) * std::exp2(unpacked);
}

// In elements moved. Short rows cost more, since the vectors run along them.
double cost_of(const Matrices& matrices, const LabelledBlocks& tensor) {
  if (matrices.is_stored) return 0;
  return elements_of(matrices, tensor) *
         (matrices.shape.rows.size() > matrices.shape.columns.size() ? 1.5 : 1);
}

}  // namespace

Indices LabelledBlocks::legs_with(const Indices& wanted) const {
  Indices legs;
  for (const int index : wanted) legs.push_back(leg_with(index));
  return legs;
}

Indices LabelledBlocks::shared_with(const LabelledBlocks& other) const {
  Indices shared;
  for (const Indices* legs : {&shape().rows, &shape().columns}) {
    for (const int leg : *legs) {
      if (other.has(indices[leg])) shared.push_back(indices[leg]);
    }
  }
  return shared;
}

bool LabelledBlocks::is_antisymmetric_in(int first, int second) const {
  return std::ranges::any_of(shape().antisymmetric, [&](std::array<int, 2> pair) {
    return std::minmax(indices[pair[0]], indices[pair[1]]) == std::minmax(first, second);
  });
}

int LabelledBlocks::follow(const Indices& order) {
  int sign = 1;
  for (const auto& [first, second] : shape().antisymmetric) {
    if (std::ranges::find(order, indices[first]) < std::ranges::find(order, indices[second])) continue;
    std::swap(indices[first], indices[second]);
    sign = -sign;
  }
  return sign;
}

Arrangement arrange(const std::vector<LabelledBlocks>& tensors) {
  std::optional<Arrangement> best;
  double least = std::numeric_limits<double>::infinity();
  const bool is_neutral = std::ranges::all_of(
      tensors, [](const LabelledBlocks& tensor) { return tensor.shape().total == Charge{}; });
  const auto consider = [&](std::size_t first, bool turns_b, const Indices& m, const Indices& k,
                            const Indices& n) {
    const LabelledBlocks &a = tensors[first], &b = tensors[1 - first], &c = tensors[2];
    Arrangement one{first, turns_b, as_matrices(a, m, c, k, b),
                    turns_b ? as_matrices(b, n, c, k, a) : as_matrices(b, k, a, n, c),
                    as_matrices(c, m, a, n, b)};
    if (b.is_made || (a.is_made && !one.a.is_stored)) return;
    // B goes to every rank that has a piece of A's block, so it may be the larger only if A's blocks are
    // small.
    const double travels = elements_of(one.b, b);
    if (travels > 2 * elements_of(one.a, a) && a.indices.size() > 2 && !a.is_made) return;
    const double cost =
        cost_of(one.a, a) + cost_of(one.b, b) + cost_of(one.c, c) + travels * (turns_b ? 0.3 : 0.1);
    if (cost >= least) return;
    if (is_neutral && (m.empty() || k.empty() || n.empty())) {
      // A group with no legs has no charge, which leaves one block of each tensor to take part.
      for (Matrices* matrices : {&one.a, &one.b, &one.c}) {
        if (!matrices->is_stored) matrices->shape.row_charges.emplace(1);
      }
    }
    one.factor = one.a.sign * one.b.sign * one.c.sign;
    for (const auto& pair : one.a.shape.antisymmetric) one.factor *= b.has(a.indices[pair[0]]) ? 2 : 1;
    least = cost;
    best = std::move(one);
  };
  for (const std::size_t first : {0, 1}) {
    for (const Indices& m : index_orders(tensors[first], tensors[2])) {
      for (const Indices& k : index_orders(tensors[first], tensors[1 - first])) {
        for (const Indices& n : index_orders(tensors[1 - first], tensors[2])) {
          for (const bool turns_b : {false, true}) consider(first, turns_b, m, k, n);
        }
      }
    }
  }
  if (!best) {
    throw InputError(
        "a tensor that is made on demand needs its free legs as rows, and its antisymmetry in the others "
        "too");
  }
  return *best;
}

}  // namespace femto::tensor
