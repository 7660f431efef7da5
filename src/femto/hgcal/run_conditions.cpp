#include "femto/hgcal/run_conditions.hpp"

namespace femto::hgcal {

RunConditions::Found RunConditions::operator()(std::optional<std::int64_t> run) {
  constexpr std::size_t most_kept = 3;
  const Constants* const constants = &intervals_.find(run);
  std::unique_lock lock(mutex_);
  for (const auto& [source, conditions] : filled_) {
    if (source == constants) return {conditions, {}};
  }
  if (filled_.size() >= most_kept) filled_.pop_front();
  lock.unlock();  // a check for Ctrl-C may wait for Python's lock, whose holder may be waiting for this one
  const Stopwatch watch;
  const auto conditions = std::make_shared<const Conditions>(device_, *constants);
  lock.lock();
  filled_.emplace_back(constants, conditions);
  return {conditions, watch.seconds()};
}

}  // namespace femto::hgcal
