#include "femto/generate/obstacles.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace femto::generate {
namespace {

// A file of the wrong kind has a mistake in every line, and a few of those are enough.
constexpr std::size_t most_obstacles = 30;

std::string listed(const std::vector<std::string>& causes) {
  if (causes.size() == 1) return causes[0];
  return fmt::format("{}{} obstacles:\n  {}", causes.size() >= most_obstacles ? "at least " : "",
                     causes.size(), fmt::join(causes, "\n  "));
}

}  // namespace

Refusal::Refusal(std::vector<std::string> causes) : InputError(listed(causes)), causes_(std::move(causes)) {}

bool Obstacles::has_room() const { return causes_.size() < most_obstacles; }

void Obstacles::add(const std::string& cause) {
  if (has_room() && std::ranges::count(causes_, cause) == 0) causes_.push_back(cause);
}

void Obstacles::raise() const {
  if (!causes_.empty()) throw Refusal(causes_);
}

}  // namespace femto::generate
