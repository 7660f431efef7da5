#include "femto/tensor/overlap.hpp"

#include <algorithm>
#include <map>

namespace femto::tensor {
namespace {

// Whether a number is a sum of strides, each taken up to some number of times.
class StrideSums {
 public:
  void add(const Layout& layout) {
    for (std::size_t i = 0; i < layout.rank(); ++i) {
      if (layout.extents[i] < 2 || layout.strides[i] == 0) continue;
      times_[std::abs(layout.strides[i])] += layout.extents[i] - 1;
      total_ += std::abs(layout.strides[i]) * (layout.extents[i] - 1);
    }
  }

  bool can_make(std::int64_t target) { return search(times_.rbegin(), total_, target); }

 private:
  using Times = std::map<std::int64_t, std::int64_t>;

  bool search(const Times::reverse_iterator& largest, std::int64_t total, std::int64_t target) {
    if (target < 0 || target > total) return false;
    if (target == 0 || --patience_ < 0) return true;
    const auto [stride, times] = *largest;
    const std::int64_t rest = total - stride * times;
    for (std::int64_t n = std::min(times, target / stride); n >= 0 && target - n * stride <= rest; --n) {
      if (search(std::next(largest), rest, target - n * stride)) return true;
    }
    return false;
  }

  Times times_;
  std::int64_t total_ = 0;
  int patience_ = 1 << 20;
};

}  // namespace

Reach Reach::of(const Layout& layout) {
  if (layout.size() == 0) return {};
  Reach reach{0, 1};
  for (std::size_t i = 0; i < layout.rank(); ++i)
    (layout.strides[i] < 0 ? reach.low : reach.high) += layout.strides[i] * (layout.extents[i] - 1);
  return reach;
}

// Steps up from the lowest element of the first, and down from the highest of the second, must meet.
bool overlap(const Layout& first, const Layout& second, std::int64_t distance) {
  const Reach lower = Reach::of(first), upper = Reach::of(second).moved(distance);
  if (!lower.meets(upper)) return false;
  StrideSums sums;
  sums.add(first);
  sums.add(second);
  return sums.can_make(upper.high - 1 - lower.low);
}

// Two elements in one place differ first along some axis, so its first slice meets the later ones.
bool overlaps_itself(const Layout& layout) {
  if (layout.size() == 0) return false;
  Layout slice = layout;
  for (std::size_t i = 0; i < layout.rank(); ++i) {
    if (layout.extents[i] == 1) continue;
    Layout later = slice;
    slice.extents[i] = 1;
    --later.extents[i];
    if (overlap(slice, later, layout.strides[i])) return true;
  }
  return false;
}

void require_writable(const Layout& output) {
  if (overlaps_itself(output))
    throw InputError("the output overlaps itself: its strides put two elements in one place");
}

}  // namespace femto::tensor
