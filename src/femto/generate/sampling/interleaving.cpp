#include "femto/generate/sampling/interleaving.hpp"

namespace femto::generate {

Interleaving::Interleaving(std::vector<double> sizes)
    : shares_(std::move(sizes)), shares_of_rest_(shares_.size()) {
  double rest = 0;
  for (std::size_t part = shares_.size(); part-- > 0;) {
    rest += shares_[part];
    shares_of_rest_[part] = rest > 0 ? shares_[part] / rest : 0;
  }
  for (double& share : shares_) share /= rest;
}

// Each part in turn takes its share of the points that the earlier ones have left.
std::uint64_t Interleaving::count_before(std::size_t part, std::uint64_t point) const {
  std::uint64_t taken = 0;
  for (std::size_t i = 0; i <= part; ++i) {
    point -= taken;
    taken = static_cast<std::uint64_t>(static_cast<double>(point) * shares_of_rest_[i]);
  }
  return taken;
}

std::uint64_t Interleaving::place_of(std::size_t part, std::uint64_t own_point, std::uint64_t end) const {
  if (shares_[part] == 1) return own_point;
  std::uint64_t low = own_point;
  while (low + 1 < end) {
    const std::uint64_t middle = low + (end - low) / 2;
    (count_before(part, middle) <= own_point ? low : end) = middle;
  }
  return low;
}

}  // namespace femto::generate
