#include "femto/generate/amplitude/colour_basis.hpp"

#include <algorithm>

#include "femto/generate/model/hash.hpp"

namespace femto::generate {
namespace {

// A linear function of the tensor, with two arbitrary numbers for each flow.
std::complex<double> projection_of(const ColourTensor& tensor) {
  std::complex<double> sum = 0;
  for (const auto& [flow, coefficient] : tensor) {
    const std::uint64_t bits = mix(Flow::Hash()(flow), 0);
    sum += coefficient * 0x1p-32 *
           std::complex<double>(static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32));
  }
  return sum;
}

}  // namespace

ColourBasis::ColourBasis(std::vector<ColourTensor> tensors) {
  // Taking the shortest first keeps a small basis from filling in on the way. That of nine gluons would still
  // take many minutes. From the last pivot backwards, no vector has a later one's pivot, and each is final at
  // once.
  constexpr std::size_t many_tensors = 2000;
  const bool are_many = tensors.size() > many_tensors;
  std::erase_if(tensors, [](const ColourTensor& tensor) { return tensor.empty(); });
  std::ranges::stable_sort(tensors, {}, &ColourTensor::size);
  if (are_many)
    std::ranges::stable_sort(tensors, std::greater{},
                             [](const ColourTensor& tensor) { return tensor.front().first; });
  for (const ColourTensor& tensor : tensors) include(tensor);
}

void ColourBasis::include(const ColourTensor& tensor) {
  // Most tensors are in the space already, and their projections show that at a small part of the cost. One
  // that is not would pass with a chance of 1e-18.
  constexpr double rounding = 1e-9;
  const Coordinates known = coordinates(tensor);
  std::complex<double> left = projection_of(tensor);
  for (const auto& [index, coordinate] : known) left -= coordinate * projections_[index];
  if (std::abs(left) < rounding) return;

  ColourTensor rest = tensor;
  for (const auto& [index, coordinate] : known) add_multiple(rest, -coordinate, vectors_[index]);
  rest = simplified(std::move(rest));
  if (rest.empty()) return;

  const auto [pivot, scale] = rest.front();
  for (auto& term : rest) term.second /= scale;
  const std::complex<double> projection = projection_of(rest);
  for (std::size_t i = 0; i < vectors_.size(); ++i) {
    ColourTensor& vector = vectors_[i];
    const auto term = std::ranges::lower_bound(vector, pivot, {}, &ColourTensor::value_type::first);
    if (term == vector.end() || term->first != pivot) continue;
    projections_[i] -= term->second * projection;
    add_multiple(vector, -term->second, rest);
    vector = simplified(std::move(vector));
  }
  pivots_.emplace(pivot, vectors_.size());
  vectors_.push_back(std::move(rest));
  projections_.push_back(projection);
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
