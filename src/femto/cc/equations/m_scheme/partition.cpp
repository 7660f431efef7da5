#include "femto/cc/equations/m_scheme/partition.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

namespace femto::cc {

Partition::Partition(const Hamiltonian& hamiltonian) {
  const auto& [states, moduli] = hamiltonian.basis;
  if (!hamiltonian.one_body || !hamiltonian.two_body)
    throw InputError("a Hamiltonian needs both its one-body and its two-body function");
  if (hamiltonian.table && (!hamiltonian.table->bra || !hamiltonian.table->ket))
    throw InputError("a tabulated force needs both its bra and its ket function");
  if (hamiltonian.occupied < 0 || hamiltonian.occupied > std::ssize(states))
    throw InputError(fmt::format("{} of {} states cannot be occupied", hamiltonian.occupied, states.size()));
  if (states.size() > Hamiltonian::max_states) {
    throw InputError(fmt::format("the basis is too large: it has {} states, and the limit is {}",
                                 states.size(), Hamiltonian::max_states));
  }
  if (std::ranges::min(moduli) < 0) throw InputError("a quantum number's modulus is negative");
  const auto first_particle = states.begin() + hamiltonian.occupied;
  holes = std::make_shared<tensor::Space>(tensor::Space{{states.begin(), first_particle}, moduli});
  particles = std::make_shared<tensor::Space>(tensor::Space{{first_particle, states.end()}, moduli});
}

std::string Partition::kind_of(std::string_view indices) {
  std::string kind;
  for (const char index : indices) kind += index >= 'i' ? 'o' : 'v';
  return kind;
}

tensor::BlockShape Partition::shape(std::string_view kind) const {
  tensor::BlockShape made{.rows = {0}, .columns = {1}, .piece_elements = 1 << 20};
  for (std::size_t leg = 0; leg < kind.size(); ++leg)
    made.legs.push_back({kind[leg] == 'o' ? holes : particles, 2 * leg < kind.size() ? 1 : -1});
  if (kind.size() == 2) return made;

  made.rows = {0, 1};
  made.columns = {2, 3};
  for (const int first : {0, 2}) {
    if (kind[first] == kind[first + 1]) made.antisymmetric.push_back({first, first + 1});
  }
  if (kind == "oovv") {
    // As the product with the four-particle elements reads and writes it.
    std::swap(made.rows, made.columns);
  } else if (kind == "ovvo") {
    // By particle-hole pairs, for the ring term.
    made.rows = {0, 2};
    made.columns = {3, 1};
  } else if (kind == "vvvv") {
    // Only the channels that have amplitudes.
    std::set<Charge> charges;
    for (std::size_t j = 0; j < holes->states.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i)
        charges.insert(tensor::add_charges(holes->states[i], 1, holes->states[j], holes->moduli));
    }
    made.row_charges.emplace(charges.begin(), charges.end());
  }
  return made;
}

tensor::BlockShape Partition::ring_shape() const {
  tensor::BlockShape made = shape("oovv");
  made.rows = {0, 2};
  made.columns = {1, 3};
  made.antisymmetric.clear();
  return made;
}

}  // namespace femto::cc
