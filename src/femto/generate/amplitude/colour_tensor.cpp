#include "femto/generate/amplitude/colour_tensor.hpp"

#include <algorithm>
#include <cmath>

namespace femto::generate {
namespace {

// Coefficients are small rationals times powers of sqrt(2), so anything below this is rounding.
constexpr double negligible = 1e-10;

void add_multiple(ColourTensor& sum, double factor, const ColourTensor& tensor) {
  for (const auto& [flow, coefficient] : tensor) sum.emplace_back(flow, factor * coefficient);
}

// Takes out `a` and `b`, sending the line that entered each on to the label given. Adds nothing if that
// leaves a lone matrix in a trace.
void add_rejoined(ColourTensor& sum, Flow flow, double coefficient, int a, int b, int after_a, int after_b) {
  const int before_a = flow.previous(a);
  const int before_b = flow.previous(b);
  if ((before_a != Flow::none && before_a == after_a) || (before_b != Flow::none && before_b == after_b))
    return;
  if (before_a != Flow::none) flow.link(before_a, after_a);
  if (before_b != Flow::none) flow.link(before_b, after_b);
  flow.link(a, Flow::none);
  flow.link(b, Flow::none);
  sum.emplace_back(flow, coefficient);
}

Flow swap_labels(Flow flow, int first, int second) {
  const auto renamed = [=](int label) { return label == first ? second : label == second ? first : label; };
  Flow swapped;
  for (int label = 0; label < Flow::labels; ++label) swapped.link(renamed(label), renamed(flow.next(label)));
  return swapped;
}

}  // namespace

int Flow::previous(int label) const {
  for (int other = 0; other < labels; ++other) {
    if (next(other) == label) return other;
  }
  return none;
}

ColourTensor simplified(ColourTensor terms) {
  std::ranges::sort(terms);
  ColourTensor sum;
  for (const auto& [flow, coefficient] : terms) {
    if (sum.empty() || sum.back().first != flow) sum.emplace_back(flow, 0);
    sum.back().second += coefficient;
  }
  std::erase_if(sum, [](const auto& term) { return std::abs(term.second) < negligible; });
  return sum;
}

ColourTensor external_colour(int leg, Colour colour) {
  Flow flow;
  if (colour == Colour::antitriplet || colour == Colour::octet) flow.link(leg, Flow::open);
  if (colour == Colour::triplet || colour == Colour::octet) flow.link(Flow::open, leg);
  return {{flow, 1}};
}

ColourTensor vertex_colour(const VertexTerm& term, const Vertex& vertex, const Model& model) {
  ColourTensor tensor;
  for (const auto& [factor, slots] : term.colour) {
    Flow flow;
    for (std::size_t i = 0; i < slots.size(); ++i) {
      const bool ends_chain = model[vertex.particles[slots[i]]].colour == Colour::triplet;
      if (!ends_chain) flow.link(Flow::slot(slots[i]), Flow::slot(slots[(i + 1) % slots.size()]));
    }
    tensor.emplace_back(flow, factor);
  }
  return simplified(tensor);
}

ColourTensor contract(const ColourTensor& current, const ColourTensor& other, int label,
                      ColourAccuracy accuracy) {
  // A vertex's labels may include the free index, when two currents meet; move it out of the way.
  if (label == Flow::open)
    return contract(current, with_labels_swapped(other, label, Flow::slot(0)), Flow::slot(0), accuracy);
  ColourTensor sum;
  for (const auto& [first, a] : current) {
    for (const auto& [second, b] : other) {
      const Flow both = first | second;
      const int after_open = both.next(Flow::open);
      const int after_label = both.next(label);
      // For octets, the Fierz identity: t^a_ij t^a_kl = delta_il delta_kj - delta_ij delta_kl / 3.
      add_rejoined(sum, both, a * b, Flow::open, label, after_label, after_open);
      if (accuracy == ColourAccuracy::exact && after_open != Flow::none && after_label != Flow::none) {
        add_rejoined(sum, both, -a * b / 3, Flow::open, label, after_open, after_label);
      }
    }
  }
  return simplified(std::move(sum));
}

ColourTensor with_labels_swapped(const ColourTensor& tensor, int first, int second) {
  ColourTensor swapped = tensor;
  for (auto& term : swapped) term.first = swap_labels(term.first, first, second);
  std::ranges::sort(swapped);
  return swapped;
}

ColourBasis::ColourBasis(std::vector<ColourTensor> tensors) {
  // Taking the shortest first keeps the vectors from filling in on the way.
  std::ranges::stable_sort(tensors, {}, &ColourTensor::size);
  for (const ColourTensor& tensor : tensors) include(tensor);
}

void ColourBasis::include(const ColourTensor& tensor) {
  ColourTensor rest = tensor;
  for (const auto& [index, coordinate] : coordinates(tensor))
    add_multiple(rest, -coordinate, vectors_[index]);
  rest = simplified(std::move(rest));
  if (rest.empty()) return;

  const auto [pivot, scale] = rest.front();
  for (auto& term : rest) term.second /= scale;
  for (ColourTensor& vector : vectors_) {
    const auto term = std::ranges::lower_bound(vector, pivot, {}, &ColourTensor::value_type::first);
    if (term == vector.end() || term->first != pivot) continue;
    add_multiple(vector, -term->second, rest);
    vector = simplified(std::move(vector));
  }
  pivots_.emplace(pivot, vectors_.size());
  vectors_.push_back(std::move(rest));
}

ColourBasis::Coordinates ColourBasis::coordinates(const ColourTensor& tensor) const {
  Coordinates result;
  for (const auto& [flow, coefficient] : tensor) {
    if (const auto pivot = pivots_.find(flow); pivot != pivots_.end())
      result.emplace_back(pivot->second, coefficient);
  }
  return result;
}

}  // namespace femto::generate
