#include "femto/cc/files/file_limits.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "femto/cc/hamiltonians/oscillator.hpp"

namespace femto::cc {
namespace {

// A file lists the states in runs. Within each channel, it has every state with those of earlier runs, and
// with all of its own run. That makes (N^2 + sum n^2)/2 elements, for N states in runs of n.
class ElementCount {
 public:
  explicit ElementCount(std::size_t channels) : states_(channels), in_run_(channels) {}

  void add(std::size_t channel, std::uint64_t count = 1) {
    if (in_run_[channel] == 0 && count > 0) touched_.push_back(channel);
    in_run_[channel] += count;
  }
  void end_run() {
    for (const std::size_t channel : touched_) {
      states_[channel] += in_run_[channel];
      elements_ += states_[channel] * std::exchange(in_run_[channel], 0);
    }
    touched_.clear();
  }
  std::uint64_t elements() const { return elements_; }

 private:
  std::vector<std::uint64_t> states_, in_run_;
  std::vector<std::size_t> touched_;
  std::uint64_t elements_ = 0;
};

// Calls `visit(twice_j)` for each way to add two angular momenta.
void for_each_sum(int twice_a, int twice_b, const auto& visit) {
  for (int twice_j = std::abs(twice_a - twice_b); twice_j <= twice_a + twice_b; twice_j += 2) visit(twice_j);
}

}  // namespace

std::string FileLimits::name(ForceLayout layout) const {
  return layout == ForceLayout::me2j ? fmt::format("emax{}_e2max{}", emax, e2max)
                                     : fmt::format("ms{}_{}_{}", emax, e2max, e3max);
}

std::uint64_t count_numbers(ForceLayout layout, const FileLimits& limits) {
  const std::vector<Orbit> orbits = oscillator_orbits(limits.emax, false);
  const std::size_t momenta = 6 * limits.emax + 4, waves = 2 * limits.emax + 1;
  ElementCount count(2 * momenta * waves);
  const auto channel = [&](int twice_j, int total_l, int wave = 0) {
    return (wave * momenta + twice_j) * 2 + total_l % 2;
  };
  for (auto a = orbits.begin(); a != orbits.end(); ++a) {
    for (auto b = orbits.begin(); b <= a && limits.allows(a->quanta(), b->quanta()); ++b) {
      const auto for_each_pair_j = [&](const auto& visit) { for_each_sum(a->twice_j, b->twice_j, visit); };
      const auto fits = [&](const Orbit& c) { return limits.allows(a->quanta(), b->quanta(), c.quanta()); };
      if (layout == ForceLayout::me2j) {
        for_each_pair_j([&](int j) { count.add(channel(j, a->l + b->l)); });
        count.end_run();
      } else if (layout == ForceLayout::me3j) {
        for (auto c = orbits.begin(); c <= b && fits(*c); ++c) {
          for_each_pair_j([&](int j) {
            for_each_sum(j, c->twice_j, [&](int total) { count.add(channel(total, a->l + b->l + c->l)); });
          });
          count.end_run();
        }
      } else {
        for (auto c = orbits.begin(); c != orbits.end() && fits(*c); ++c)
          for_each_pair_j([&](int j) { count.add(channel(j, a->l + b->l, c->l + c->twice_j / 2)); });
      }
    }
    count.end_run();
  }
  return count.elements() * (layout == ForceLayout::me2j ? two_body_isospins : three_body_isospins);
}

std::vector<FileLimits> limits_for_count(ForceLayout layout, std::uint64_t count) {
  std::vector<FileLimits> found;
  // Returns whether higher limits may still fit.
  const auto try_out = [&](const FileLimits& limits) {
    const std::uint64_t numbers = count_numbers(layout, limits);
    if (numbers == count && std::ranges::count(found, limits) == 0) found.push_back(limits);
    return numbers < count;
  };
  for (int emax = 0; emax <= FileLimits::max_emax; ++emax) {
    if (layout == ForceLayout::me2j) {
      for (int e2max = emax; e2max <= 2 * emax && try_out({emax, e2max, 0}); ++e2max) {
      }
      continue;
    }
    for (const int e2max : {2 * emax, emax}) {
      for (int e3max = emax;
           2 * e3max <= 3 * e2max && try_out({emax, e3max == emax ? 2 * emax : e2max, e3max}); ++e3max) {
      }
    }
  }
  return found;
}

}  // namespace femto::cc
