#include "femto/generate/model/ufo/rules.hpp"

#include <numeric>

#include <fmt/format.h>

#include "femto/generate/model/lowering.hpp"
#include "femto/generate/model/ufo/colour_factors.hpp"
#include "femto/generate/model/ufo/structures.hpp"

namespace femto::generate::ufo {
namespace {

// The slot of each leg: fermions first, each row before its column, and then vectors, scalars and the rest.
std::vector<int> slots_of(const Definition::Interaction& interaction, const Definition& definition) {
  std::vector<int> legs(interaction.particles.size()), slots(legs.size());
  std::iota(legs.begin(), legs.end(), 0);
  const auto spin = [&](int leg) { return definition.species[interaction.particles[leg]].particle.spin; };
  std::ranges::stable_sort(legs, {},
                           [&](int leg) { return std::array{2, 0, 1, 3, 4}[static_cast<int>(spin(leg))]; });
  for (std::size_t i = 0; i + 1 < legs.size() && spin(legs[i + 1]) == Spin::fermion; i += 2)
    std::swap(legs[i], legs[i + 1]);
  for (std::size_t slot = 0; slot < legs.size(); ++slot) slots[legs[slot]] = static_cast<int>(slot);
  return slots;
}

std::map<int, int> orders_in_scope(const Definition& definition, const Definition::Coupling& coupling,
                                   const std::optional<OrderScope>& scope) {
  std::map<int, int> orders;
  for (const auto& [kind, order] : coupling.orders) {
    if (!scope || scope->contains(kind) || definition.order_kinds[kind].most) orders[kind] = order;
    if (!scope || scope->contains(weighted_order))
      orders[weighted_order] += definition.order_kinds[kind].weight * order;
  }
  std::erase_if(orders, [](const auto& order) { return order.second == 0; });
  return orders;
}

std::vector<int> all_powers(const Couplings& couplings) {
  std::vector<int> all;
  for (const RunningValue::Powers& powers : couplings.powers) {
    all.push_back(static_cast<int>(powers.size()));
    for (const auto& [power, coefficient] : powers) all.push_back(power);
  }
  return all;
}

Complex coefficient_of(const RunningValue::Powers& powers, int power) {
  const auto found = std::ranges::find(powers, power, &RunningValue::Powers::value_type::first);
  return found != powers.end() ? found->second : 0;
}

}  // namespace

Couplings::Couplings(const Definition& definition, const Values& values) {
  powers.reserve(definition.couplings.size());
  for (const Definition::Coupling& coupling : definition.couplings) {
    try {
      const RunningValue value = values.of(coupling.formula);
      if (value.is_irregular && value.value != 0.0)
        throw InputError(coupling.formula.place +
                         "femto can run a coupling with alpha_s only if it is a sum of powers of g_s");
      powers.push_back(value.as_powers());
    } catch (const InputError& error) {
      errors[static_cast<int>(powers.size())] = error.what();
      powers.push_back({{0, 1}});
    }
  }
}

bool Couplings::vanishes(int coupling, int strong_power) const {
  return coefficient_of(powers[coupling], strong_power) == 0.0;
}

VertexLayout::VertexLayout(const Definition& definition, const Couplings& couplings,
                           const std::optional<OrderScope>& scope)
    : definition_(definition), scope_(scope), powers_(all_powers(couplings)) {
  std::map<std::tuple<std::vector<ParticleId>, int, std::map<int, int>>, int> known;
  for (const Definition::Interaction& interaction : definition.interactions) {
    const std::vector<int> slots = slots_of(interaction, definition);
    std::vector<ParticleId> entering(slots.size());
    for (std::size_t leg = 0; leg < slots.size(); ++leg)
      entering[slots[leg]] = definition.species[interaction.particles[leg]].particle.anti;
    for (const Definition::Interaction::Term& term : interaction.terms) {
      const std::map<int, int> orders =
          orders_in_scope(definition, definition.couplings[term.coupling], scope);
      for (const auto& [power, coefficient] : couplings.powers[term.coupling]) {
        const auto [vertex, is_new] = known.try_emplace({entering, power, orders}, table_->size());
        if (is_new) table_->add({entering, power, orders}), sources_.emplace_back();
        sources_[vertex->second].push_back({&interaction, term});
      }
    }
  }
}

bool VertexLayout::fits(const Couplings& couplings, const std::optional<OrderScope>& scope) const {
  return scope == scope_ && all_powers(couplings) == powers_;
}

bool VertexLayout::vanishes(int vertex, const Couplings& couplings) const {
  return std::ranges::all_of(sources_[vertex], [&](const Source& source) {
    return couplings.vanishes(source.term.coupling, (*table_)[vertex].strong_power);
  });
}

std::vector<VertexTerm> VertexLayout::terms(int vertex, const Couplings& couplings,
                                            const Values& values) const {
  const Vertex& own = (*table_)[vertex];
  const auto particle = [&](int slot) -> const Particle& {
    return definition_.species[own.particles[slot]].particle;
  };
  std::vector<Spin> spins;
  for (int slot = 0; slot < std::ssize(own.particles); ++slot) {
    spins.push_back(particle(slot).spin);
    if (spins.back() != Spin::other) continue;
    throw InputError(fmt::format("{}femto has the spins 0, 1/2, 1 and 2, but {} has another, such as 3/2",
                                 sources_[vertex][0].interaction->place, particle(slot).name));
  }
  VertexSum sum(spins);
  for (const Source& source : sources_[vertex]) {
    const Definition::Interaction::Term& term = source.term;
    if (couplings.errors.contains(term.coupling)) throw InputError(couplings.errors.at(term.coupling));
    if (couplings.vanishes(term.coupling, own.strong_power)) continue;
    const std::vector<int> slots = slots_of(*source.interaction, definition_);
    std::vector<Spin> by_leg;
    std::vector<ColourFactor::Leg> legs;
    for (const int slot : slots) by_leg.push_back(spins[slot]), legs.push_back({particle(slot).colour, slot});
    LorentzStructure structure =
        with_slots_renamed(vertex_structure(definition_, term.structure, by_leg, values), slots);
    for (const int slot : slots) {
      if (spins[slot] == Spin::fermion && values.mass(own.particles[slot]) < 0)
        absorb_sign_of_mass(structure, slot);
    }
    at_place(source.interaction->place, [&] {
      const ColourFactor colour(source.interaction->colours[term.colour], legs);
      // A Feynman rule is i times its term of the Lagrangian.
      sum.add(
          Complex(0, -1) * colour.phase * coefficient_of(couplings.powers[term.coupling], own.strong_power),
          colour.tensor, std::move(structure));
    });
  }
  return sum.terms();
}

}  // namespace femto::generate::ufo
