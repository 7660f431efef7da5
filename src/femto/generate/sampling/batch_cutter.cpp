#include "femto/generate/sampling/batch_cutter.hpp"

#include <algorithm>
#include <cmath>

namespace femto::generate {

BatchCutter::BatchCutter(Interval whole, std::vector<Stretch> stretches, std::size_t workers)
    : left_(whole),
      stretches_(std::move(stretches)),
      workers_(workers),
      position_(static_cast<double>(whole.first)) {
  std::ranges::reverse(stretches_);
  for (const Stretch& stretch : stretches_) batches_left_ += stretch.points / stretch.per_batch;
}

std::vector<BatchCutter::Interval> BatchCutter::next(std::size_t count) {
  constexpr double smallest = 0.2;  // of a whole batch; less would leave many lanes empty
  std::vector<Interval> cuts;
  while (cuts.size() < count && left_.first < left_.end) {
    const double fair_share = batches_left_ / (1.5 * static_cast<double>(workers_));
    advance(workers_ == 1 ? 1 : std::clamp(fair_share, smallest, 1.0));
    const bool is_last = stretches_.empty() || batches_left_ < smallest / 2;
    const std::uint64_t end =
        is_last ? left_.end : std::min(static_cast<std::uint64_t>(position_), left_.end);
    if (end > left_.first) cuts.push_back({left_.first, end});
    left_.first = end;
  }
  return cuts;
}

void BatchCutter::advance(double batches) {
  batches_left_ -= batches;
  for (; !stretches_.empty(); stretches_.pop_back()) {
    Stretch& stretch = stretches_.back();
    const double points = std::min(stretch.points, batches * stretch.per_batch);
    position_ += points;
    stretch.points -= points;
    if (stretch.points > 0) return;
    batches = std::max(batches - points / stretch.per_batch, 0.0);
  }
}

}  // namespace femto::generate
