#include "femto/generate/model/lowering.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <unordered_map>

#include "femto/core/error.hpp"

namespace femto::generate {
namespace {

using Coefficient = std::complex<double>;
using FactorKind = LorentzFactor::Kind;

constexpr double relative_rounding = 1e-13;

bool nearly_equal(Coefficient a, Coefficient b) { return std::abs(a - b) <= relative_rounding * std::abs(a); }

Coefficient sum_or_zero(Coefficient a, Coefficient b) { return nearly_equal(a, -b) ? 0 : a + b; }

// The matrices from a row to the slot at the other end.
std::vector<const LorentzFactor*> chain_from(const Monomial& monomial, int row) {
  std::vector<const LorentzFactor*> chain;
  do {
    const auto next = std::ranges::find_if(
        monomial.factors, [&](const LorentzFactor& f) { return f.is_matrix() && f.row() == row; });
    if (next == monomial.factors.end() || chain.size() == monomial.factors.size())
      throw InputError("its gamma matrices do not form chains from row to column");
    chain.push_back(&*next);
    row = next->column();
  } while (row < 0);
  return chain;
}

double sign_of_sorting(const Monomial& monomial, std::ptrdiff_t fermions) {
  std::vector<int> slots;
  for (const LorentzFactor& factor : monomial.factors) {
    if (factor.is_matrix() && factor.row() >= 0)
      slots.insert(slots.end(), {factor.row(), chain_from(monomial, factor.row()).back()->column()});
  }
  if (std::ssize(slots) != fermions)
    throw InputError("its gamma matrices do not form chains from row to column");
  double sign = 1;
  for (auto slot = slots.begin(); slot != slots.end(); ++slot)
    sign *=
        std::count_if(slots.begin(), slot, [&](int earlier) { return earlier > *slot; }) % 2 == 0 ? 1 : -1;
  return sign;
}

LorentzStructure with_like_terms_added(const LorentzStructure& structure) {
  LorentzStructure sum;
  std::unordered_map<std::uint64_t, std::size_t> places;
  for (const Monomial& monomial : structure) {
    const auto [place, is_new] = places.try_emplace(monomial.hash(), sum.size());
    if (is_new) sum.push_back(monomial);
    if (!is_new)
      sum[place->second].coefficient = sum_or_zero(sum[place->second].coefficient, monomial.coefficient);
  }
  std::erase_if(sum, [](const Monomial& monomial) { return monomial.coefficient == 0.0; });
  return sum;
}

bool has_only(const Monomial& monomial, std::initializer_list<FactorKind> kinds) {
  return monomial.scalars.empty() && std::ranges::all_of(monomial.factors, [&](const LorentzFactor& factor) {
           return std::ranges::count(kinds, factor.kind) > 0;
         });
}

// Each of the next three takes what it recognises out of the structure.

std::vector<VertexTerm> take_fermion_term(LorentzStructure& structure, bool with_vector) {
  std::array<Coefficient, 2> by_hand{};  // left, then right
  std::erase_if(structure, [&](const Monomial& monomial) {
    using enum FactorKind;
    const bool starts_at_first = std::ranges::any_of(
        monomial.factors, [](const LorentzFactor& f) { return f.is_matrix() && f.row() == 0; });
    if (!has_only(monomial, {gamma, identity, gamma5, left, right}) || !starts_at_first ||
        std::ranges::count(monomial.factors, gamma, &LorentzFactor::kind) != (with_vector ? 1 : 0))
      return false;
    const std::vector<const LorentzFactor*> chain = chain_from(monomial, 0);
    if (chain.size() != monomial.factors.size()) return false;
    for (const bool starts_right : {false, true}) {
      Coefficient value = monomial.coefficient;
      bool is_right = starts_right;
      for (const auto* factor : chain | std::views::reverse) {
        const FactorKind kind = factor->kind;
        value *= kind == (is_right ? left : right) ? 0 : kind == gamma5 && !is_right ? -1 : 1;
        is_right ^= kind == gamma;
      }
      by_hand[starts_right ? 1 : 0] = sum_or_zero(by_hand[starts_right ? 1 : 0], value);
    }
    return true;
  });
  const Coefficient larger = std::abs(by_hand[0]) > 0.999 * std::abs(by_hand[1]) ? by_hand[0] : by_hand[1];
  if (larger == 0.0) return {};
  const auto share = [&](Coefficient value) { return nearly_equal(larger, value) ? 1 : value / larger; };
  return {{.lorentz = with_vector ? Lorentz::fermion_vector : Lorentz::fermion_scalar,
           .coupling = larger,
           .left = share(by_hand[0]),
           .right = share(by_hand[1])}};
}

std::vector<VertexTerm> take_triple_vector_term(LorentzStructure& structure) {
  const auto is_linear = [](const Monomial& monomial) {
    return has_only(monomial, {FactorKind::metric, FactorKind::momentum}) && monomial.factors.size() == 2;
  };
  // The coefficient of k_n^c g^ab, by c and n. Adding one number to a whole row changes nothing.
  std::array<std::array<Coefficient, 3>, 3> table{};
  for (const Monomial& monomial : structure) {
    if (!is_linear(monomial)) continue;
    const auto& [c, n, unused, too] =
        std::ranges::find(monomial.factors, FactorKind::momentum, &LorentzFactor::kind)->indices;
    table[c][n] += monomial.coefficient;
  }
  const Coefficient coupling = table[2][0] - table[2][2];
  for (int c = 0; c < 3; ++c) {
    if (!nearly_equal(coupling, table[c][(c + 1) % 3] - table[c][c]) ||
        !nearly_equal(coupling, table[c][c] - table[c][(c + 2) % 3]))
      return {};
  }
  std::erase_if(structure, is_linear);
  return coupling != 0.0 ? std::vector<VertexTerm>{{Lorentz::triple_vector, coupling}}
                         : std::vector<VertexTerm>();
}

std::vector<VertexTerm> take_contact_terms(LorentzStructure& structure) {
  std::array<Coefficient, 4> by_partner{};
  std::erase_if(structure, [&](const Monomial& monomial) {
    int partner = 1;
    for (const auto& [kind, indices] : monomial.factors) {
      if (kind != FactorKind::metric || indices[0] < 0 || indices[1] < 0) return false;
      if (indices[0] == 0 || indices[1] == 0) partner = indices[0] + indices[1];
    }
    if (monomial.scalars.empty())
      by_partner[partner] = sum_or_zero(by_partner[partner], monomial.coefficient);
    return monomial.scalars.empty();
  });
  std::vector<VertexTerm> terms;
  for (int partner = 1; partner < 4; ++partner) {
    if (by_partner[partner] != 0.0) terms.push_back({.coupling = by_partner[partner], .partner = partner});
  }
  return terms;
}

std::vector<VertexTerm> terms_of(LorentzStructure structure, std::span<const Spin> spins) {
  const auto fermions = std::ranges::count(spins, Spin::fermion),
             vectors = std::ranges::count(spins, Spin::vector);
  std::vector<VertexTerm> terms;
  if (spins.size() <= 4 && std::ranges::count(spins, Spin::tensor) == 0) {
    if (fermions == 2 && spins.size() == 3) terms = take_fermion_term(structure, vectors == 1);
    if (vectors == 3 && spins.size() == 3) terms = take_triple_vector_term(structure);
    if (fermions == 0 && vectors % 2 == 0) terms = take_contact_terms(structure);
  }
  if (structure.empty()) return terms;
  // With its size and sign taken out, flavours that differ only by those share an amplitude.
  const Coefficient first = structure[0].coefficient;
  const double size = std::abs(first.real()) > 0.999 * std::abs(first.imag()) ? first.real() : first.imag();
  for (Monomial& monomial : structure) monomial.coefficient /= size;
  terms.push_back({.lorentz = Lorentz::general,
                   .coupling = size,
                   .structure = structure,
                   .structure_hash = hash_of(structure)});
  return terms;
}

// Terms that differ only in colour and a real factor need one operation, as in the vertex of four gluons.
bool absorb(VertexTerm& term, const VertexTerm& other) {
  const Coefficient ratio = other.coupling / term.coupling;
  if (term.lorentz != other.lorentz || term.partner != other.partner ||
      term.structure_hash != other.structure_hash || !nearly_equal(term.left, other.left) ||
      !nearly_equal(term.right, other.right) || !nearly_equal(ratio, ratio.real()))
    return false;
  // Colour coefficients far from 1 would be taken for rounding.
  if (std::abs(std::log10(std::abs(ratio))) > 2) return false;
  add_multiple(term.colour, ratio.real(), other.colour);
  term.colour = simplified(std::move(term.colour));
  return true;
}

}  // namespace

void VertexSum::add(Coefficient coupling, const ColourTensor& colour, LorentzStructure structure) {
  if (colour.empty()) return;
  ColourTensor unit;
  add_multiple(unit, 1 / colour[0].second, colour);
  auto part = std::ranges::find_if(parts_, [&](const Part& known) {
    return std::ranges::equal(known.colour, unit, [](const auto& a, const auto& b) {
      return a.first == b.first && nearly_equal(a.second, b.second);
    });
  });
  if (part == parts_.end()) part = parts_.insert(part, {unit, {}});
  for (Monomial& monomial : structure) {
    monomial.coefficient *=
        coupling * colour[0].second * sign_of_sorting(monomial, std::ranges::count(spins_, Spin::fermion));
    part->structure.push_back(std::move(monomial));
  }
}

std::vector<VertexTerm> VertexSum::terms() const {
  std::vector<VertexTerm> all;
  for (const Part& part : parts_) {
    for (VertexTerm& term : terms_of(with_like_terms_added(part.structure), spins_)) {
      term.colour = part.colour;
      if (std::ranges::none_of(all, [&](VertexTerm& earlier) { return absorb(earlier, term); }))
        all.push_back(std::move(term));
    }
  }
  std::erase_if(all, [](const VertexTerm& term) { return term.colour.empty(); });
  return all;
}

// As a row too it is i gamma_5 that stands next to the chain, since C^-1 gamma_5^T C = gamma_5.
void absorb_sign_of_mass(LorentzStructure& structure, int slot) {
  for (Monomial& monomial : structure) {
    int summed = -1;
    for (const LorentzFactor& factor : monomial.factors)
      summed = std::min(summed, std::ranges::min(factor.indices) - 1);
    LorentzFactor& end = *std::ranges::find_if(monomial.factors, [&](const LorentzFactor& factor) {
      return factor.is_matrix() && (factor.row() == slot || factor.column() == slot);
    });
    const bool is_row = end.row() == slot;
    end.indices[end.lorentz_indices() + (is_row ? 0 : 1)] = summed;
    monomial.factors.push_back({FactorKind::gamma5, {is_row ? slot : summed, is_row ? summed : slot}});
    monomial.coefficient *= Coefficient(0, 1);
  }
}

}  // namespace femto::generate
