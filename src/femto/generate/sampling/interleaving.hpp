#pragma once

#include <cstdint>
#include <vector>

namespace femto::generate {

/// Deals the points of one stream evenly among parts, each of which numbers its own from 0.
class Interleaving {
 public:
  /// Each part gets points in proportion to its size, which may be 0.
  explicit Interleaving(std::vector<double> sizes);

  double share(std::size_t part) const { return shares_[part]; }
  /// How many of the stream's points before that one are the part's.
  std::uint64_t count_before(std::size_t part, std::uint64_t point) const;
  /// The place in the stream of a part's own point, which must be before `end`.
  std::uint64_t place_of(std::size_t part, std::uint64_t own_point, std::uint64_t end) const;

 private:
  std::vector<double> shares_, shares_of_rest_;
};

}  // namespace femto::generate
