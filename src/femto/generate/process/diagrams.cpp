#include "femto/generate/process/diagrams.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "femto/core/error.hpp"

namespace femto::generate {
namespace {

Orders operator+(Orders a, const Orders& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] += b[i];
  return a;
}

bool contains(const Choices& choices, ParticleId particle) {
  return std::ranges::find(choices, particle) != choices.end();
}

// Joins the products of one stage of a decay chain in every way. A "part" is a product, or the second beam.
class StageBuilder {
 public:
  StageBuilder(const Model& model, const DiagramFilter& filter, std::vector<Edge>& edges, LegSet beams)
      : model_(model), filter_(filter), edges_(edges), beams_(beams) {}

  /// `parts` holds the edges of each; the result, those of the particle that they all join into.
  std::vector<int> build(const std::vector<std::vector<int>>& parts, ParticleId result) {
    all_ = first_legs(static_cast<int>(parts.size()));
    result_ = result;
    joined_.resize(all_ + 1);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      for (const int edge : parts[part]) joined_[single_leg(static_cast<int>(part))].push_back({edge});
    }
    for (LegSet set = 1; set <= all_; ++set)
      for_each_split(set, [&](LegSet first, LegSet rest) { join(set, first, rest); });

    std::vector<int> complete;
    for (const Joined& joined : joined_[all_]) complete.push_back(joined.edge);
    return complete;
  }

 private:
  struct Joined {
    int edge;
    Orders orders{};      // of this stage alone
    LegSet required = 0;  // which of the required s-channel particles it holds
  };

  void join(LegSet set, LegSet first, LegSet rest) {
    if (joined_[first].empty()) return;
    for (const Joined& a : joined_[first]) {
      for (const Joined& b : joined_[rest]) add(set, std::array{a, b});
    }
    for_each_split(rest, [&](LegSet second, LegSet third) {
      for (const Joined& b : joined_[second]) {
        for (const Joined& c : joined_[third]) {
          for (const Joined& a : joined_[first]) add(set, std::array{a, b, c});
        }
      }
    });
  }

  template <std::size_t count>
  void add(LegSet set, const std::array<Joined, count>& children) {
    std::array<ParticleId, count> entering{};
    std::ranges::transform(children, entering.begin(),
                           [&](const Joined& child) { return edges_[child.edge].particle; });
    for (const Model::Completion& seating : model_.completions(entering)) {
      const Vertex& vertex = model_.vertex(seating.vertex);
      Edge edge{.particle = model_[vertex.particles[seating.open_slot]].anti, .orders = vertex.orders};
      Joined joined{.edge = static_cast<int>(edges_.size()), .orders = vertex.orders};
      Branching branching{seating, {-1, -1, -1}};
      for (std::size_t i = 0; i < count; ++i) {
        branching.children[i] = children[i].edge;
        edge.legs |= edges_[children[i].edge].legs;
        edge.orders = edge.orders + edges_[children[i].edge].orders;
        joined.orders = joined.orders + children[i].orders;
        joined.required |= children[i].required;
      }
      if (set == all_ ? !completes(edge, joined) : !admit(edge, joined)) continue;

      const auto same = std::ranges::find_if(joined_[set], [&](const Joined& other) {
        const Edge& known = edges_[other.edge];
        return known.particle == edge.particle && known.orders == edge.orders &&
               other.orders == joined.orders && other.required == joined.required;
      });
      if (same != joined_[set].end()) {
        edges_[same->edge].branchings.push_back(branching);
      } else {
        edge.branchings.push_back(branching);
        edges_.push_back(std::move(edge));
        joined_[set].push_back(joined);
      }
    }
  }

  // Whether a propagator is allowed; marks what the filter says of it.
  bool admit(Edge& edge, Joined& joined) const {
    const ParticleId decaying = model_[edge.particle].anti;
    if (contains(filter_.forbidden, edge.particle) || contains(filter_.forbidden, decaying)) return false;
    for (OrderLimit limit : filter_.orders) {
      limit.least = 0;
      if (!limit.allows(joined.orders)) return false;
    }
    if ((edge.legs & beams_) != 0) return true;
    for (int i = 0; i < std::ssize(filter_.required_s_channel); ++i) {
      if (contains(filter_.required_s_channel[i], decaying)) joined.required |= single_leg(i);
    }
    edge.vetoed_on_shell = contains(filter_.vetoed_on_shell, decaying);
    return !contains(filter_.forbidden_in_s_channel, decaying);
  }

  bool completes(const Edge& edge, const Joined& joined) const {
    return edge.particle == result_ && leg_count(joined.required) == std::ssize(filter_.required_s_channel) &&
           std::ranges::all_of(filter_.orders, [&](const OrderLimit& limit) {
             return limit.squared || limit.allows(joined.orders);
           });
  }

  const Model& model_;
  const DiagramFilter& filter_;
  std::vector<Edge>& edges_;
  LegSet beams_;
  LegSet all_ = 0;
  ParticleId result_ = 0;
  std::vector<std::vector<Joined>> joined_;
};

std::vector<int> add_leg(std::vector<Edge>& edges, int& next_leg, ParticleId entering) {
  edges.push_back({.legs = single_leg(next_leg++), .particle = entering});
  return {static_cast<int>(edges.size()) - 1};
}

std::vector<int> add_product(std::vector<Edge>& edges, int& next_leg, const Product& product,
                             const Model& model) {
  const ParticleId entering = model[product.particle].anti;
  if (product.decay.empty()) return add_leg(edges, next_leg, entering);
  std::vector<std::vector<int>> parts;
  parts.reserve(product.decay.size());
  for (const Product& daughter : product.decay)
    parts.push_back(add_product(edges, next_leg, daughter, model));
  std::vector<int> decays = StageBuilder(model, product.filter, edges, 0).build(parts, entering);
  for (const int edge : decays) edges[edge].is_decay = true;
  return decays;
}

// Drops the edges that lead to no root, and puts the rest in order of size.
void prune(std::vector<Edge>& edges, std::vector<int>& roots) {
  std::vector<int> kept = roots;
  std::vector<bool> reached(edges.size());
  for (std::size_t i = 0; i < kept.size(); ++i) {
    for (const Branching& branching : edges[kept[i]].branchings) {
      for (const int child : branching.edges()) {
        if (!reached[child]) kept.push_back(child);
        reached[child] = true;
      }
    }
  }
  std::ranges::sort(kept, {}, [&](int edge) { return std::pair(leg_count(edges[edge].legs), edge); });
  std::vector<int> renumbered(edges.size());
  std::vector<Edge> pruned;
  for (const int edge : kept) {
    renumbered[edge] = static_cast<int>(pruned.size());
    for (Branching& branching : pruned.emplace_back(std::move(edges[edge])).branchings) {
      for (int& child : branching.children) child = child < 0 ? child : renumbered[child];
    }
  }
  for (int& root : roots) root = renumbered[root];
  edges = std::move(pruned);
}

}  // namespace

Diagrams::Diagrams(const Subprocess& subprocess, const Model& model)
    : legs(subprocess.legs()), incoming(static_cast<int>(subprocess.incoming.size())) {
  int next_leg = 1;
  std::vector<std::vector<int>> parts;
  if (incoming == 2) parts.push_back(add_leg(edges, next_leg, legs[1]));
  for (const Product& product : subprocess.products)
    parts.push_back(add_product(edges, next_leg, product, model));
  const std::vector<int> complete =
      StageBuilder(model, subprocess.filter, edges, first_legs(incoming)).build(parts, model[legs[0]].anti);

  std::ranges::copy_if(subprocess.filter.orders, std::back_inserter(squared_orders), &OrderLimit::squared);
  for (const int root : complete) {
    const auto contributes = [&](int other) { return interfere(edges[root].orders, edges[other].orders); };
    if (std::ranges::any_of(complete, contributes)) roots.push_back(root);
  }
  prune(edges, roots);
}

bool Diagrams::interfere(const Orders& first, const Orders& second) const {
  return std::ranges::all_of(squared_orders,
                             [&](const OrderLimit& limit) { return limit.allows(first + second); });
}

std::pair<int, int> Diagrams::strong_powers() const {
  const auto power_of = [&](int root) { return edges[root].orders[strong_order]; };
  const auto [least, most] = std::ranges::minmax(roots | std::views::transform(power_of));
  return {least, most};
}

double Diagrams::count() const {
  std::vector<double> counts;
  for (const Edge& edge : edges) {
    double total = edge.branchings.empty() ? 1 : 0;
    for (const Branching& branching : edge.branchings) {
      double product = 1;
      for (const int child : branching.edges()) product *= counts[child];
      total += product;
    }
    counts.push_back(total);
  }
  return std::accumulate(roots.begin(), roots.end(), 0.0,
                         [&](double sum, int root) { return sum + counts[root]; });
}

Diagrams Diagrams::with_three_leg_vertices() const {
  Diagrams kept = *this;
  const auto is_lost = [&](int edge) {
    return leg_count(kept.edges[edge].legs) > 1 && kept.edges[edge].branchings.empty();
  };
  for (Edge& edge : kept.edges) {
    std::erase_if(edge.branchings, [&](const Branching& branching) {
      return branching.edges().size() > 2 || std::ranges::any_of(branching.edges(), is_lost);
    });
  }
  std::erase_if(kept.roots, is_lost);
  prune(kept.edges, kept.roots);
  return kept;
}

// With n colour lines there are about (n - 1)! structures.
void Diagrams::require_few_colours(const Model& model) const {
  const auto line_ends = [&](Colour colour) {
    return std::ranges::count(legs, colour, [&](ParticleId p) { return model[p].colour; });
  };
  const auto quark_lines = (line_ends(Colour::triplet) + line_ends(Colour::antitriplet)) / 2;
  const int most = quark_lines > 1 ? 7 : 8;
  if (line_ends(Colour::octet) + quark_lines > most)
    throw InputError("it is too large for memory: it has over " + std::to_string(most) +
                     " gluons and quark lines");
}

}  // namespace femto::generate
