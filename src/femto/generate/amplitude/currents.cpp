#include "femto/generate/amplitude/currents.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "femto/core/error.hpp"

namespace femto::generate {
namespace {

using Ending = Current::Ending;

// Turns the diagrams, which all lead to the first leg, into currents that lead to the middle.
class Recentring {
 public:
  Recentring(const Diagrams& diagrams, const Model& model, Currents& result)
      : diagrams_(diagrams), model_(model), result_(result) {
    for (int leg = 0; leg < std::ssize(diagrams.legs); ++leg) {
      const ParticleId particle = diagrams.legs[leg];
      result.currents.push_back({.legs = single_leg(leg),
                                 .particle = leg < diagrams.incoming ? particle : model[particle].anti,
                                 .helicities = diagrams.helicities[leg]});
    }
  }

  void add_root(int root) {
    root_ = root;
    outward_.clear();
    parents_.assign(diagrams_.edges.size(), {});
    std::map<int, std::vector<Fusion>>
        around;  // the central vertices, by the current of their largest branch
    for (int edge = root; edge >= 0; --edge) {
      if (edge != root && parents_[edge].empty()) continue;
      for (const Branching& branching : diagrams_.edges[edge].branchings) {
        for (const int child : branching.edges()) parents_[child].push_back({edge, &branching});
        if (const auto cut = central_cut({edge, &branching}))
          around[current_along({edge, &branching}, *cut)].push_back(fusion({edge, &branching}, *cut));
      }
    }
    for (auto& [largest, fusions] : around) {
      const Current& branch = result_.currents[largest];
      const int rest = intern({diagrams_.all_legs() ^ branch.legs, model_[branch.particle].anti,
                               Ending::amputated, false, 0, std::move(fusions)});
      result_.closures.push_back({largest, rest, diagrams_.edges[root].orders});
    }
  }

 private:
  /// A vertex of the diagrams. Each of its branches is named by its edge: a child, or `parent` itself.
  struct Junction {
    int parent;
    const Branching* branching;
  };

  LegSet legs_along(const Junction& junction, int edge) const {
    return diagrams_.edges[edge].legs ^ (edge == junction.parent ? diagrams_.all_legs() : 0);
  }

  std::optional<int> central_cut(const Junction& junction) const {
    const auto rank = [](LegSet legs) { return std::pair(leg_count(legs), legs); };
    int largest = junction.parent;
    for (const int child : junction.branching->edges()) {
      if (rank(legs_along(junction, child)) > rank(legs_along(junction, largest))) largest = child;
    }
    const LegSet legs = legs_along(junction, largest);
    const LegSet rest = diagrams_.all_legs() ^ legs;
    // A line with half of the legs on each side has two central vertices; this picks one.
    const bool central =
        leg_count(legs) < leg_count(rest) || (leg_count(legs) == leg_count(rest) && legs > rest);
    return central ? std::optional(largest) : std::nullopt;
  }

  int current_along(const Junction& junction, int edge) {
    return edge == junction.parent ? outward(edge) : inward(edge);
  }

  Fusion fusion(const Junction& junction, int open_edge) {
    const VertexTable::Seating& seating = junction.branching->seating;
    Fusion result{.vertex = seating.vertex};
    const auto seat = [&](int edge, int slot) {
      if (edge == open_edge) {
        result.open_slot = slot;
      } else {
        result.inputs[slot] = current_along(junction, edge);
      }
    };
    seat(junction.parent, seating.open_slot);
    for (std::size_t i = 0; i < junction.branching->edges().size(); ++i)
      seat(junction.branching->children[i], seating.slots[i]);
    return result;
  }

  Current propagator(const Edge& edge, LegSet legs, ParticleId particle) const {
    return {legs, particle, edge.vetoed_on_shell ? Ending::vetoed_propagator : Ending::propagator,
            !diagrams_.is_s_channel(edge), edge.helicities};
  }

  // The current of an edge's own legs.
  int inward(int index) {
    const Edge& edge = diagrams_.edges[index];
    if (edge.branchings.empty()) return lowest_leg(edge.legs);
    if (const auto known = inward_.find(index); known != inward_.end()) return known->second;
    Current current = propagator(edge, edge.legs, edge.particle);
    for (const Branching& branching : edge.branchings)
      current.fusions.push_back(fusion({index, &branching}, index));
    return inward_[index] = intern(std::move(current));
  }

  // The current of all the other legs.
  int outward(int index) {
    if (index == root_) return 0;
    if (const auto known = outward_.find(index); known != outward_.end()) return known->second;
    const Edge& edge = diagrams_.edges[index];
    Current current = propagator(edge, diagrams_.all_legs() ^ edge.legs, model_[edge.particle].anti);
    for (const Junction& junction : parents_[index]) current.fusions.push_back(fusion(junction, index));
    return outward_[index] = intern(std::move(current));
  }

  int intern(Current current) {
    std::ranges::sort(current.fusions);
    const auto [known, is_new] =
        interned_.try_emplace({current.ending, current.helicities, current.fusions}, result_.currents.size());
    if (is_new) result_.currents.push_back(std::move(current));
    return known->second;
  }

  const Diagrams& diagrams_;
  const Model& model_;
  Currents& result_;
  int root_ = 0;
  std::vector<std::vector<Junction>> parents_;
  std::map<int, int> inward_;
  std::map<int, int> outward_;
  std::map<std::tuple<Ending, HelicitySet, std::vector<Fusion>>, int> interned_;
};

std::vector<ColourTensor> contract_each(const Current& input, const std::vector<ColourTensor>& tensors,
                                        int label, ColourAccuracy accuracy) {
  std::vector<ColourTensor> products;
  for (const ColourTensor& component : input.colours.vectors()) {
    for (const ColourTensor& tensor : tensors)
      products.push_back(contract(component, tensor, label, accuracy));
  }
  return products;
}

ColourTable table_of(const std::vector<ColourTensor>& products, const ColourBasis& basis) {
  ColourTable table(products.size());
  std::ranges::transform(products, table.begin(),
                         [&](const ColourTensor& product) { return basis.coordinates(product); });
  return table;
}

// Drops the terms of a tensor on some legs that have a line which the flow does not.
void keep_parts_of(const Flow& wanted, LegSet legs, ColourTensor& tensor) {
  std::erase_if(tensor, [&](const auto& term) {
    for (LegSet left = legs; left != 0; left &= left - 1) {
      const int after = wanted.next(lowest_leg(left));
      if (term.first.next(lowest_leg(left)) !=
          (after == Flow::none || has_leg(legs, after) ? after : Flow::open))
        return true;
    }
    return false;
  });
}

// For each term of the vertex, its products with every combination of the inputs' components.
std::vector<std::vector<ColourTensor>> colours_of(const Fusion& fusion, LegSet legs,
                                                  const std::vector<Current>& currents, const Model& model,
                                                  const ColourChoice& choice) {
  std::vector<std::vector<ColourTensor>> by_term;
  if (std::ranges::any_of(fusion.inputs,
                          [&](int input) { return input >= 0 && currents[input].components == 0; }))
    return by_term;
  for (const VertexTerm& term : model.terms(fusion.vertex)) {
    std::vector<ColourTensor> products = {term.colour};
    for (int slot = 0; slot < max_vertex_legs; ++slot) {
      if (fusion.inputs[slot] >= 0)
        products = contract_each(currents[fusion.inputs[slot]], products, Flow::slot(slot), choice.accuracy);
    }
    for (ColourTensor& product : products) {
      product = with_labels_swapped(product, Flow::slot(fusion.open_slot), Flow::open);
      if (choice.only_flow) keep_parts_of(*choice.only_flow, legs, product);
    }
    by_term.push_back(std::move(products));
  }
  return by_term;
}

bool all_vanish(const std::vector<ColourTensor>& tensors) {
  return std::ranges::all_of(tensors, &ColourTensor::empty);
}

void add_colour(Current& current, const std::vector<Current>& currents, const Model& model,
                const ColourChoice& choice) {
  std::vector<ColourTensor> all;
  if (current.ending == Ending::external)
    all = {colour_identity(lowest_leg(current.legs), Flow::open, model[current.particle].colour)};
  std::vector<std::vector<std::vector<ColourTensor>>> by_fusion;
  for (const Fusion& fusion : std::exchange(current.fusions, {})) {
    auto by_term = colours_of(fusion, current.legs, currents, model, choice);
    if (by_term.empty() || (choice.only_flow && std::ranges::all_of(by_term, all_vanish))) continue;
    for (const auto& products : by_term) all.insert(all.end(), products.begin(), products.end());
    current.fusions.push_back(fusion);
    by_fusion.push_back(std::move(by_term));
  }
  current.colours = ColourBasis(std::move(all));
  current.components = current.colours.size();
  for (const auto& by_term : by_fusion) {
    auto& tables = current.colour_tables.emplace_back();
    for (const auto& products : by_term) tables.push_back(table_of(products, current.colours));
  }
}

// The keys of all pairs of two currents' subdiagrams, with the first's varying fastest.
std::vector<std::uint64_t> paired_keys(const std::vector<std::uint64_t>& first,
                                       const std::vector<std::uint64_t>& second) {
  std::vector<std::uint64_t> keys;
  keys.reserve(first.size() * second.size());
  for (const std::uint64_t b : second) {
    for (const std::uint64_t a : first) keys.push_back(a + b);
  }
  return keys;
}

}  // namespace

Currents::Currents(const DiagramTrees& trees, const Model& model) : components(trees.size()) {
  Recentring recentring(trees.diagrams(), model, *this);
  for (const int root : trees.diagrams().roots) recentring.add_root(root);

  std::vector<std::vector<std::uint64_t>> keys;  // of each current's subdiagrams
  for (Current& current : currents) {
    std::vector<std::uint64_t> own(current.ending == Ending::external ? 1 : 0);
    const std::uint64_t propagator =
        current.ending == Ending::amputated ? 0 : trees.propagator_key(current.legs, current.particle);
    for (const Fusion& fusion : current.fusions) {
      std::vector<std::uint64_t> joined = {propagator};
      for (const int input : fusion.inputs) joined = input < 0 ? joined : paired_keys(joined, keys[input]);
      ColourTable table;
      for (const std::uint64_t key : joined) {
        table.push_back({{static_cast<std::uint32_t>(own.size()), 1}});
        own.push_back(key);
      }
      current.colour_tables.emplace_back(model.terms(fusion.vertex).size(), table);
    }
    current.components = own.size();
    keys.push_back(std::move(own));
  }
  const auto indices = trees.indices_by_key();
  for (Closure& closure : closures) {
    for (const std::uint64_t key : paired_keys(keys[closure.propagated], keys[closure.amputated]))
      closure.colour_table.push_back({{indices.at(key), 1}});
  }
}

Currents::Currents(const Diagrams& diagrams, const Model& model, const ColourChoice& choice) {
  require_few_colours(diagrams.legs, model);
  Recentring recentring(diagrams, model, *this);
  for (const int root : diagrams.roots) recentring.add_root(root);
  for (Current& current : currents) add_colour(current, currents, model, choice);

  std::vector<std::vector<ColourTensor>> by_closure;
  std::vector<ColourTensor> all;
  for (const Closure& closure : std::exchange(closures, {})) {
    const std::span<const ColourTensor> first = currents[closure.propagated].colours.vectors();
    std::vector<ColourTensor> products =
        contract_each(currents[closure.amputated], {first.begin(), first.end()}, Flow::open, choice.accuracy);
    for (ColourTensor& product : products) {
      if (choice.only_flow) keep_parts_of(*choice.only_flow, diagrams.all_legs(), product);
      if (choice.flows_apart) {
        for (const auto& [flow, coefficient] : product) all.push_back({{flow, 1}});
      } else {
        all.push_back(product);
      }
    }
    if (choice.only_flow && all_vanish(products)) continue;
    closures.push_back(closure);
    by_closure.push_back(std::move(products));
  }
  colours = ColourBasis(std::move(all));
  components = colours.size();
  if (colours.size() > max_colour_structures)
    throw InputError(
        fmt::format("it is too large for memory: it has over {} colour structures", max_colour_structures));
  for (std::size_t i = 0; i < closures.size(); ++i)
    closures[i].colour_table = table_of(by_closure[i], colours);
}

}  // namespace femto::generate
