#include "femto/generate/process/chain_search.hpp"

#include <algorithm>
#include <set>

namespace femto::generate {
namespace {

// The coupling orders, by kind, of the vertices that one stage of the chain has so far.
using StageOrders = std::map<int, int>;

bool allows_some(const DiagramFilter& filter, const std::set<StageOrders>& candidates) {
  return std::ranges::any_of(candidates, [&](const StageOrders& orders) {
    return std::ranges::all_of(filter.orders, [&](const OrderLimit& limit) {
      return limit.squared || limit.allows(orders.contains(limit.kind) ? orders.at(limit.kind) : 0);
    });
  });
}

std::set<StageOrders> all_sums(const std::set<StageOrders>& firsts, const std::set<StageOrders>& seconds) {
  std::set<StageOrders> sums;
  for (const StageOrders& first : firsts) {
    for (StageOrders sum : seconds) {
      for (const auto& [kind, order] : first) sum[kind] += order;
      sums.insert(std::move(sum));
    }
  }
  return sums;
}

// Whether the branching parts the legs of a resonance that lies below its edge.
bool separates(const Diagrams& diagrams, const Edge& edge, const Branching& branching, LegSet legs) {
  return legs != edge.legs && (legs & ~edge.legs) == 0 &&
         std::ranges::none_of(branching.edges(),
                              [&](int child) { return (legs & ~diagrams.edges[child].legs) == 0; });
}

}  // namespace

bool has_chain(const Diagrams& diagrams, const DiagramFilter& production, const ChainLines& resonances,
               const Model& model) {
  // For each edge, the orders of those of its subdiagrams that fit the chain.
  std::vector<std::set<StageOrders>> fitting;
  for (const Edge& edge : diagrams.edges) {
    std::set<StageOrders> own;
    if (edge.branchings.empty()) own.emplace();
    for (const Branching& branching : edge.branchings) {
      const auto is_split = [&](const auto& each) {
        return separates(diagrams, edge, branching, each.first);
      };
      if (std::ranges::any_of(resonances, is_split)) continue;
      std::set<StageOrders> sums = {model.vertices()[branching.seating.vertex].orders};
      for (const int child : branching.edges()) sums = all_sums(sums, fitting[child]);
      own.merge(sums);
    }
    if (const auto resonance = resonances.find(edge.legs); resonance != resonances.end()) {
      const Product& parent = *resonance->second;
      const bool fits = model[edge.particle].anti == parent.particle && !edge.vetoed_on_shell &&
                        overlap(edge.helicities, parent.helicities) && allows_some(parent.filter, own);
      own.clear();
      if (fits) own.emplace();  // the next stage counts its orders afresh
    }
    fitting.push_back(std::move(own));
  }
  return std::ranges::any_of(diagrams.roots,
                             [&](int root) { return allows_some(production, fitting[root]); });
}

}  // namespace femto::generate
