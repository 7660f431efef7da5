// The fewest sets would be a shortest common supersequence, which is NP-hard. But tasks run the same code,
// and differ only by the launches that some of them skip, so a greedy choice nearly always finds it.

#include "femto/compute/gpu/alignment.hpp"

#include <algorithm>

namespace femto::compute {
namespace {

struct Pending {
  struct Kind {
    std::size_t alternative, detail;
    bool operator==(const Kind&) const = default;
  };

  Kind kind;
  Command* command;
};

Pending::Kind kind_of(const Command& command, std::size_t on_chip_bytes) {
  std::size_t detail = 0;
  if (const auto* const call = std::get_if<KernelCall>(&command.work)) {
    const bool is_off_chip =
        call->kernel->kind == KernelKind::group && call->launch.scratch_bytes > on_chip_bytes;
    detail = reinterpret_cast<std::uintptr_t>(call->kernel) + (is_off_chip ? 1 : 0);
  } else if (const auto* const lap = std::get_if<std::shared_ptr<Lap>>(&command.work)) {
    detail = std::hash<std::string_view>()((*lap)->stage);
  }
  return {command.work.index(), detail};
}

std::span<Pending> first_step(std::span<Pending> left) {
  return {left.begin(), std::ranges::find_if(left, [&](const Pending& each) {
            return each.command->step != left[0].command->step;
          })};
}

// The tasks that cannot take part now, but would have to be served again later.
std::size_t count_missed(const std::vector<std::span<Pending>>& tasks, Pending::Kind kind) {
  const auto count = [&](std::span<Pending> commands) {
    return std::ranges::count(commands, kind, &Pending::kind);
  };
  std::ptrdiff_t most_of_ready = 0;
  for (const std::span<Pending> left : tasks) {
    if (count(first_step(left)) > 0) most_of_ready = std::max(most_of_ready, count(left));
  }
  return std::ranges::count_if(tasks, [&](std::span<Pending> left) {
    return count(first_step(left)) == 0 && count(left) >= most_of_ready;
  });
}

Pending::Kind choose_next(const std::vector<std::span<Pending>>& tasks) {
  std::vector<Pending::Kind> kinds;
  for (const std::span<Pending> left : tasks) {
    if (std::ranges::count(kinds, left[0].kind) == 0) kinds.push_back(left[0].kind);
  }
  if (kinds.size() == 1) return kinds[0];
  return std::ranges::min(kinds, {}, [&](Pending::Kind kind) { return count_missed(tasks, kind); });
}

}  // namespace

std::vector<AlikeCommands> align(std::span<Commands* const> tasks, std::size_t on_chip_bytes) {
  std::vector<std::vector<Pending>> all;
  for (Commands* const commands : tasks) {
    if (commands->empty()) continue;
    std::vector<Pending>& own = all.emplace_back();
    for (Command& command : *commands) own.push_back({kind_of(command, on_chip_bytes), &command});
  }
  // On a tie the longest list goes first, since it has what the others skip.
  std::vector<std::span<Pending>> left(all.begin(), all.end());
  std::ranges::stable_sort(left, std::greater(), &std::span<Pending>::size);

  std::vector<AlikeCommands> sets;
  while (!left.empty()) {
    const Pending::Kind kind = choose_next(left);
    AlikeCommands& alike = sets.emplace_back();
    for (std::span<Pending>& own : left) {
      const std::span<Pending> step = first_step(own);
      const auto others =
          std::ranges::partition(step, [&](const Pending& each) { return each.kind == kind; });
      for (const Pending& each : std::span(step.begin(), others.begin())) alike.push_back(each.command);
      own = {others.begin(), own.end()};
    }
    std::erase_if(left, [](std::span<Pending> own) { return own.empty(); });
  }
  return sets;
}

}  // namespace femto::compute
