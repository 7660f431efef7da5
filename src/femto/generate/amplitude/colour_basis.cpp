#include "femto/generate/amplitude/colour_basis.hpp"

#include <algorithm>

namespace femto::generate {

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
