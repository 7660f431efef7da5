#include "femto/generate/model/lorentz.hpp"

#include "femto/generate/model/hash.hpp"

namespace femto::generate {
namespace {

// Theta^{ab} = -g^{ab} + p^a p^b/M^2, without the second term if there is no mass.
LorentzStructure polarisation_sum(int a, int b, std::complex<double> mass) {
  using enum LorentzFactor::Kind;
  LorentzStructure sum = {{-1, {{metric, {a, b}}}}};
  if (mass != 0.0) sum.push_back({1.0 / (mass * mass), {{momentum, {a, 1}}, {momentum, {b, 1}}}});
  return sum;
}

}  // namespace

std::uint64_t Monomial::hash() const {
  std::uint64_t sum = 0;
  for (const auto& [kind, indices] : factors)
    sum += mix(1, kind, indices[0], indices[1], indices[2], indices[3]);
  for (const ScalarFactor& scalar : scalars) sum += mix(hash_of(*scalar.argument), scalar.function);
  return mix(sum, 0);
}

std::uint64_t hash_of(const LorentzStructure& structure) {
  std::uint64_t sum = 0;
  for (const Monomial& monomial : structure) sum += mix_ratio(monomial.hash(), monomial.coefficient, 1);
  return sum;
}

LorentzStructure with_slots_renamed(LorentzStructure structure, const std::vector<int>& slots) {
  for (Monomial& monomial : structure) {
    for (LorentzFactor& factor : monomial.factors) {
      const int used = factor.kind == LorentzFactor::Kind::momentum ? 2 : factor.rank();
      for (int i = 0; i < used; ++i) {
        int& index = factor.indices[i];
        if (index >= 0) index += slots[index % max_vertex_legs] - index % max_vertex_legs;
      }
    }
    for (ScalarFactor& scalar : monomial.scalars)
      scalar.argument = std::make_shared<const LorentzStructure>(with_slots_renamed(*scalar.argument, slots));
  }
  return structure;
}

LorentzStructure fermion_numerator(std::complex<double> mass) {
  using enum LorentzFactor::Kind;
  return {{1, {{gamma, {-1, 0, 1}}, {momentum, {-1, 1}}}}, {mass, {{identity, {0, 1}}}}};
}

LorentzStructure vector_numerator(std::complex<double> mass) { return polarisation_sum(0, 1, mass); }

// (Theta^{ac} Theta^{bd} + Theta^{ad} Theta^{bc})/2 - Theta^{ab} Theta^{cd}/3, by Fierz and Pauli. A massless
// graviton has 1/2 in place of 1/3.
LorentzStructure tensor_numerator(std::complex<double> mass) {
  LorentzStructure sum;
  const auto add = [&](double factor, int a, int b, int c, int d) {
    for (const Monomial& first : polarisation_sum(a, b, mass)) {
      for (Monomial both : polarisation_sum(c, d, mass)) {
        both.coefficient *= factor * first.coefficient;
        both.factors.insert(both.factors.end(), first.factors.begin(), first.factors.end());
        sum.push_back(std::move(both));
      }
    }
  };
  const int a = 0, b = LorentzFactor::second_index(0), c = 1, d = LorentzFactor::second_index(1);
  add(0.5, a, c, b, d);
  add(0.5, a, d, b, c);
  add(mass != 0.0 ? -1.0 / 3 : -0.5, a, b, c, d);
  return sum;
}

}  // namespace femto::generate
