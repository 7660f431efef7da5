// The colour matrix is C_kl = the sum over all colours of basis_k^* basis_l. In terms of flows that sum is a
// count of closed lines, with a factor N = 3 for each.

#include "femto/generate/amplitude/colour_sum.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <optional>
#include <utility>

#include <Eigen/Core>

namespace femto::generate {
namespace {

struct Image {
  std::size_t index;
  double sign;
};
/// A map of the basis onto itself, up to signs, that leaves the colour matrix as it is.
using Symmetry = std::vector<Image>;

template <class Transform>
std::optional<Symmetry> as_symmetry(std::span<const ColourTensor> basis,
                                    const std::map<Flow, std::size_t>& by_pivot, Transform transform) {
  Symmetry symmetry;
  for (const ColourTensor& vector : basis) {
    const ColourTensor image = transform(vector);
    const auto found = by_pivot.find(image.front().first);
    const double sign = image.front().second > 0 ? 1 : -1;
    constexpr double rounding = 1e-9;
    const auto same = [sign](const auto& a, const auto& b) {
      return a.first == b.first && std::abs(a.second - sign * b.second) < rounding;
    };
    if (found == by_pivot.end() || !std::ranges::equal(image, basis[found->second], same))
      return std::nullopt;
    symmetry.push_back({found->second, sign});
  }
  return symmetry;
}

// Reverses every trace and chain, and swaps the first quark with the first antiquark, and so on.
ColourTensor charge_conjugate(ColourTensor tensor, std::span<const Colour> legs) {
  for (auto& [flow, coefficient] : tensor) {
    Flow reversed;
    for (int leg = 0; leg < std::ssize(legs); ++leg) reversed.link(leg, flow.previous(leg));
    flow = reversed;
  }
  auto antiquark = legs.begin();
  for (int leg = 0; leg < std::ssize(legs); ++leg) {
    if (legs[leg] != Colour::triplet) continue;
    antiquark = std::find(antiquark, legs.end(), Colour::antitriplet);
    tensor = with_labels_swapped(tensor, leg, static_cast<int>(antiquark++ - legs.begin()));
  }
  return simplified(std::move(tensor));
}

bool commute(const Symmetry& a, const Symmetry& b) {
  for (std::size_t k = 0; k < a.size(); ++k) {
    const Image ab = a[b[k].index];
    const Image ba = b[a[k].index];
    if (ab.index != ba.index || ab.sign * b[k].sign != ba.sign * a[k].sign) return false;
  }
  return true;
}

std::vector<Symmetry> commuting_among(const std::vector<Symmetry>& symmetries) {
  std::vector<Symmetry> kept;
  for (const Symmetry& candidate : symmetries) {
    if (std::ranges::all_of(kept, [&](const Symmetry& known) { return commute(known, candidate); }))
      kept.push_back(candidate);
  }
  return kept;
}

// Among the swaps of two legs, and charge conjugation.
std::vector<Symmetry> symmetries_of(std::span<const ColourTensor> basis, std::span<const Colour> legs) {
  std::vector<Symmetry> symmetries;
  // With sextets or epsilons the bases are small, and conjugation is no symmetry.
  const auto has_junctions = [](const ColourTensor& tensor) {
    return std::ranges::any_of(tensor, [](const auto& term) { return term.first.has_junctions(); });
  };
  if (basis.empty() || std::ranges::any_of(legs, is_sextet) || std::ranges::any_of(basis, has_junctions))
    return symmetries;
  std::map<Flow, std::size_t> by_pivot;
  for (std::size_t k = 0; k < basis.size(); ++k) by_pivot[basis[k].front().first] = k;
  const auto consider = [&](const auto& transform) {
    if (auto symmetry = as_symmetry(basis, by_pivot, transform)) symmetries.push_back(std::move(*symmetry));
  };
  for (int first = 0; first < std::ssize(legs); ++first) {
    for (int second = first + 1; second < std::ssize(legs); ++second) {
      if (legs[first] != legs[second] || legs[first] == Colour::singlet) continue;
      consider([=](const ColourTensor& tensor) { return with_labels_swapped(tensor, first, second); });
    }
  }
  consider([&](const ColourTensor& tensor) { return charge_conjugate(tensor, legs); });
  return symmetries;
}

// Removes each gluon's U(1) part, after which colour lines can be summed as if there were nine gluons. This
// is the Fierz identity, by which the sum of T^a_ij T^a_kl is proportional to delta_il delta_kj - delta_ij
// delta_kl/N.
ColourTensor without_traces(ColourTensor tensor, std::span<const Colour> legs) {
  for (int leg = 0; leg < std::ssize(legs); ++leg) {
    if (legs[leg] != Colour::octet) continue;
    add_multiple(tensor, -1.0 / 3, with_octet_traced(tensor, leg));
    tensor = simplified(std::move(tensor));
  }
  return tensor;
}

// A factor of three for each closed line that a flow makes with the conjugate of another.
class Overlap {
 public:
  explicit Overlap(const Flow& flow) : flow_(flow), has_junctions_(flow.has_junctions()) {
    for (int label = 0; label < Flow::labels && !has_junctions_; ++label) {
      if (flow.next(label) == Flow::none) continue;
      before_[flow.next(label)] = static_cast<std::uint8_t>(label);
      starts_ |= std::uint64_t{1} << label;
    }
  }

  double with(const Flow& other, bool other_has_junctions) const {
    if (has_junctions_ || other_has_junctions) return with_junctions(other);
    double product = 1;
    for (std::uint64_t left = starts_; left != 0; product *= 3) {
      for (int label = std::countr_zero(left); (left >> label & 1) != 0; label = before_[other.next(label)])
        left ^= std::uint64_t{1} << label;
    }
    return product;
  }

 private:
  // A line goes forward through this flow and back through the other. The start of a line at a label is the
  // point `label`, and its end the point `labels + label`.
  using Successors = std::array<int, 2 * Flow::labels>;
  using Triples = std::vector<std::vector<int>>;

  double with_junctions(const Flow& other) const {
    Successors next;
    for (int label = 0; label < Flow::labels; ++label) {
      const int after = flow_.next(label), before = other.previous(label);
      next[label] = after == Flow::none || Flow::is_junction(after) ? Flow::none : Flow::labels + after;
      next[Flow::labels + label] = Flow::is_junction(before) ? Flow::none : before;
    }
    Triples stopping, starting;
    const auto add = [](Triples& triples, const Flow& flow, Flow::End end) {
      for (int index = 0; index < Flow::junctions; ++index) {
        std::vector<int> points = flow.members(Flow::junction(index), end);
        for (int& point : points) point += end == Flow::End::of_lines ? 0 : Flow::labels;
        if (!points.empty()) triples.push_back(points);
      }
    };
    add(stopping, flow_, Flow::End::of_lines), add(stopping, other, Flow::End::start_of_lines);
    add(starting, flow_, Flow::End::start_of_lines), add(starting, other, Flow::End::of_lines);
    return with_pairs_expanded(next, stopping, starting);
  }

  // The product of two epsilons is the determinant of Kronecker deltas.
  static double with_pairs_expanded(Successors next, std::span<const std::vector<int>> stopping,
                                    std::span<const std::vector<int>> starting) {
    double result = stopping.empty() ? 1 : 0;
    for (int start = 0; start < 2 * Flow::labels && stopping.empty(); ++start) {
      result *= next[start] != Flow::none ? 3 : 1;
      for (int point = start; point != Flow::none;) point = std::exchange(next[point], Flow::none);
    }
    for (int shift = 0; shift < 3 && !stopping.empty(); ++shift) {
      for (const int step : {1, 2}) {
        for (int i = 0; i < 3; ++i) next[stopping[0][i]] = starting[0][(shift + step * i) % 3];
        result += (step == 1 ? 1 : -1) * with_pairs_expanded(next, stopping.subspan(1), starting.subspan(1));
      }
    }
    return result;
  }

  Flow flow_;
  bool has_junctions_;
  std::array<std::uint8_t, Flow::labels> before_{};
  std::uint64_t starts_ = 0;
};

// Gives each of the sorted flows its overlap with the tensor, in place of a coefficient.
void find_overlaps(const ColourTensor& tensor, std::span<const Colour> legs, ColourAccuracy accuracy,
                   ColourTensor& flows) {
  for (auto& term : flows) term.second = 0;
  if (accuracy == ColourAccuracy::leading) {
    for (const auto& [flow, coefficient] : tensor)
      std::ranges::lower_bound(flows, flow, {}, &ColourTensor::value_type::first)->second = coefficient;
    return;
  }
  const bool has_junctions =
      std::ranges::any_of(flows, [](const auto& term) { return term.first.has_junctions(); });
  for (const auto& [flow, coefficient] : without_traces(tensor, legs)) {
    const Overlap overlap(flow);
    for (auto& [other, sum] : flows)
      sum += coefficient * overlap.with(other, has_junctions && other.has_junctions());
  }
}

Eigen::MatrixXd colour_matrix(std::span<const ColourTensor> basis, std::span<const Colour> legs,
                              ColourAccuracy accuracy, const std::vector<Symmetry>& symmetries) {
  ColourTensor flows;
  for (const ColourTensor& vector : basis) {
    for (const auto& [flow, coefficient] : vector) flows.emplace_back(flow, 1);
  }
  flows = simplified(std::move(flows));

  const auto size = std::ssize(basis);
  Eigen::MatrixXd matrix(size, size);
  std::vector<bool> known(basis.size());
  for (std::size_t k = 0; k < basis.size(); ++k) {
    if (known[k]) continue;
    find_overlaps(basis[k], legs, accuracy, flows);
    for (std::size_t row = 0; row < basis.size(); ++row) {
      matrix(row, k) = 0;
      for (const auto& [flow, coefficient] : basis[row]) {
        matrix(row, k) +=
            coefficient * std::ranges::lower_bound(flows, flow, {}, &ColourTensor::value_type::first)->second;
      }
    }
    // The columns of its images follow by symmetry. For gluons alone, those are all the others.
    std::vector<std::size_t> orbit = {k};
    known[k] = true;
    for (std::size_t i = 0; i < orbit.size(); ++i) {
      for (const Symmetry& symmetry : symmetries) {
        const auto [to, sign] = symmetry[orbit[i]];
        if (known[to]) continue;
        for (std::size_t row = 0; row < basis.size(); ++row)
          matrix(symmetry[row].index, to) = sign * symmetry[row].sign * matrix(row, orbit[i]);
        known[to] = true;
        orbit.push_back(to);
      }
    }
  }
  return matrix;
}

// Changes the basis to joint eigenvectors of the symmetries, and returns each new vector's eigenvalues as
// bits.
std::vector<unsigned> split_by_parity(Eigen::MatrixXd& matrix, const std::vector<Symmetry>& symmetries,
                                      std::vector<Butterfly>& butterflies) {
  const auto size = static_cast<std::size_t>(matrix.rows());
  using Combination = std::map<std::size_t, double>;  // of the first basis, with coefficients of +1 and -1
  std::vector<Combination> vectors(size);
  for (std::size_t k = 0; k < size; ++k) vectors[k] = {{k, 1}};
  std::vector<unsigned> parities(size);

  for (const Symmetry& symmetry : symmetries) {
    std::map<Combination, std::size_t> index_of;
    for (std::size_t k = 0; k < size; ++k) index_of[vectors[k]] = k;
    std::vector<Image> images;
    for (const Combination& vector : vectors) {
      Combination image;
      for (const auto& [k, coefficient] : vector) image[symmetry[k].index] = coefficient * symmetry[k].sign;
      const double sign = index_of.contains(image) ? 1 : -1;
      for (auto& term : image) term.second *= sign;
      images.push_back({index_of.at(image), sign});
    }
    for (std::size_t i = 0; i < size; ++i) {
      const auto [j, sign] = images[i];
      parities[i] = 2 * parities[i] + ((sign < 0) != (j < i) ? 1 : 0);
      if (j <= i) continue;
      // a u + b v = (a + b)(u + v)/2 + (a - b)(u - v)/2
      butterflies.push_back({static_cast<std::uint32_t>(i), static_cast<std::uint32_t>(j)});
      const Combination second = std::exchange(vectors[j], vectors[i]);
      for (const auto& [k, coefficient] : second) vectors[i][k] = coefficient, vectors[j][k] = -coefficient;
    }
  }
  for (int side = 0; side < 2; ++side) {
    for (const auto [i, j] : butterflies) {
      matrix.col(i) = (matrix.col(i) + matrix.col(j)) / 2;
      matrix.col(j) = matrix.col(i) - matrix.col(j);
    }
    matrix.transposeInPlace();
  }
  return parities;
}

// Cholesky factorisation that skips vanishing pivots and keeps the order, so that the rows stay triangular.
void add_panels(Eigen::MatrixXd block, std::size_t first_column, ColourSum& sum) {
  constexpr double vanishing = 1e-11;  // of a pivot's first value
  const Eigen::Index size = block.rows();
  const Eigen::VectorXd norms = block.diagonal();
  Eigen::Index row_in_panel = Panel::rows;
  for (Eigen::Index k = 0; k < size; ++k) {
    if (block(k, k) <= vanishing * norms(k)) continue;
    const Eigen::VectorXd row = block.col(k).tail(size - k) / std::sqrt(block(k, k));
    block.bottomRightCorner(size - k, size - k).noalias() -= row * row.transpose();
    if (row_in_panel == Panel::rows) {
      sum.panels.push_back(
          {static_cast<std::uint32_t>(first_column + k), static_cast<std::uint32_t>(size - k)});
      sum.factors.resize(sum.factors.size() + Panel::rows * (size - k));
      row_in_panel = 0;
    }
    for (Eigen::Index column = k; column < size; ++column) {
      sum.factors[sum.factors.size() - Panel::rows * (size - column) + row_in_panel] = row(column - k);
    }
    ++row_in_panel;
  }
}

}  // namespace

ColourSum::ColourSum(std::span<const ColourTensor> basis, std::span<const Colour> legs,
                     ColourAccuracy accuracy)
    : place(basis.size()) {
  std::vector<Symmetry> symmetries = symmetries_of(basis, legs);
  Eigen::MatrixXd matrix = colour_matrix(basis, legs, accuracy, symmetries);
  symmetries = commuting_among(symmetries);
  // Blocks smaller than a panel would save nothing.
  while (!symmetries.empty() && (basis.size() >> symmetries.size()) < Panel::rows) symmetries.pop_back();
  const std::vector<unsigned> parities = split_by_parity(matrix, symmetries, butterflies);

  std::vector<Eigen::Index> order(basis.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Eigen::Index k) { return parities[k]; });
  for (std::size_t i = 0; i < order.size(); ++i) place[order[i]] = static_cast<std::uint32_t>(i);
  for (auto& [first, second] : butterflies) first = place[first], second = place[second];

  for (auto begin = order.begin(); begin != order.end();) {
    const auto end =
        std::find_if(begin, order.end(), [&](Eigen::Index k) { return parities[k] != parities[*begin]; });
    const std::vector<Eigen::Index> members(begin, end);
    add_panels(matrix(members, members), begin - order.begin(), *this);
    begin = end;
  }
}

}  // namespace femto::generate
