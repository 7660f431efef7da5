#include "femto/cc/equations/j_scheme/coupling_trees.hpp"

#include <cmath>

namespace femto::cc {

TreeExpansions::Sides::Sides(const CoupledLayout& layout)
    : rows(layout.rows.group.legs.size()), legs(rows + layout.columns.group.legs.size()) {
  for (const LegGroup::Leg& leg : layout.columns.group.legs) column_signs.push_back(leg.sign);
}

// A tile's tensor over its chain. With every ket reversed in time, the sum over M is sqrt(2J+1) [rows x
// columns]^0, and reversing a bra twice gives (-1)^2j. Where the total is zero, moving a bracket costs
// nothing. So the columns join the chain from the last, each for the phase that swaps it with those before
// it.
double TreeExpansions::Sides::factor(const CouplingTree& tree) const {
  int sign = 1;
  for (std::size_t leg = rows; leg < legs; ++leg) {
    if (column_signs[leg - rows] > 0) sign *= phase_of(2 * tree.legs[leg]);
    if (leg > rows) sign *= phase_of(tree.couplings[leg - 1] + tree.legs[leg] - tree.couplings[leg]);
  }
  return sign * std::sqrt(rows == 0 ? 1 : tree.couplings[rows - 1] + 1);
}

TreeExpansions::TreeExpansions(const CoupledLayout& from, const CoupledLayout& to,
                               std::span<const int> sources)
    : from_(from), to_(to), sources_(sources.begin(), sources.end()) {}

std::span<const TreeExpansions::Term> TreeExpansions::of(const CouplingTree& tree) {
  const auto [entry, is_new] = known_.try_emplace({tree.legs, tree.couplings});
  if (is_new) entry->second = expand(tree);
  return entry->second;
}

// Sorts the chain's legs into the other layout's order, by swaps of neighbours.
std::vector<TreeExpansions::Term> TreeExpansions::expand(const CouplingTree& tree) {
  using Sum = std::vector<std::pair<Chain, double>>;
  Sum sum{{{}, 1}}, swapped;
  CouplingTree source{};
  std::array<std::size_t, max_tensor_legs> order{};  // of the legs of `from`
  for (std::size_t leg = 0; leg < to_.legs; ++leg) {
    sum[0].first[to_.link_with_coupling(leg)] = tree.couplings[leg];
    source.legs[sources_[leg]] = tree.legs[leg];
    order[to_.leg_at(leg)] = sources_[leg];
  }
  for (std::size_t sorted = 1; sorted < to_.legs; ++sorted) {
    for (std::size_t link = sorted; link > 0 && from_.leg_at(order[link - 1]) > from_.leg_at(order[link]);
         --link) {
      const int leaving = source.legs[order[link - 1]], joining = source.legs[order[link]];
      swapped.clear();
      for (auto [chain, coefficient] : sum) {
        const int before = chain[link - 1], between = chain[link], after = chain[link + 1];
        const int highest = std::min(before + joining, after + leaving);
        for (int other = std::max(std::abs(before - joining), std::abs(after - leaving)); other <= highest;
             other += 2) {
          chain[link] = static_cast<std::uint8_t>(other);
          swapped.emplace_back(chain,
                               coefficient * recoupling_(before, leaving, joining, between, other, after));
        }
      }
      std::ranges::stable_sort(swapped, {}, [](const auto& term) { return sort_key(term.first); });
      sum.clear();
      for (const auto& [chain, coefficient] : swapped) {
        if (sum.empty() || sort_key(sum.back().first) != sort_key(chain)) sum.emplace_back(chain, 0);
        sum.back().second += coefficient;
      }
      std::swap(order[link - 1], order[link]);
    }
  }

  constexpr double rounding = 1e-13;
  std::vector<Term> terms;
  for (const auto& [chain, coefficient] : sum) {
    if (std::abs(coefficient) < rounding) continue;
    for (std::size_t leg = 0; leg < from_.legs; ++leg)
      source.couplings[leg] = chain[from_.link_with_coupling(leg)];
    terms.push_back({source.couplings, coefficient * from_.factor(source) / to_.factor(tree)});
  }
  return terms;
}

}  // namespace femto::cc
