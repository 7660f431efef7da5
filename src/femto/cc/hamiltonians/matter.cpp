#include "femto/cc/hamiltonians/matter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numbers>

#include <fmt/format.h>

#include "femto/cc/hamiltonians/minnesota.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

using Momentum = std::array<int, 3>;

int square_of(const Momentum& n) { return n[0] * n[0] + n[1] * n[1] + n[2] * n[2]; }

// In the order of their components, so that neighbours read neighbouring values of the force.
std::vector<Momentum> momenta_within(int reach) {
  std::vector<Momentum> momenta;
  for (int x = -reach; x <= reach; ++x) {
    for (int y = -reach; y <= reach; ++y) {
      for (int z = -reach; z <= reach; ++z) momenta.push_back({x, y, z});
    }
  }
  return momenta;
}

// The largest component of a momentum.
int reach_of(const Matter& matter) {
  if (matter.n2max.has_value() == matter.cube.has_value())
    throw InputError("matter needs a basis: give either n2max or cube");
  constexpr int max_reach = 14;
  const int given = matter.cube ? *matter.cube : *matter.n2max;
  const int most = matter.cube ? max_reach : max_reach * max_reach;
  if (given < 0) throw InputError(fmt::format("{} cannot be negative", matter.cube ? "cube" : "n2max"));
  if (given > most) {
    throw InputError(fmt::format("the basis is too large: {} is {}, and the limit is {}",
                                 matter.cube ? "cube" : "n2max", given, most));
  }
  return matter.cube ? given : static_cast<int>(std::sqrt(given));
}

// n.n of the last shell that the particles fill.
int fermi_shell(const std::vector<Momentum>& momenta, int reach, int degeneracy, int particles) {
  std::map<int, int> shells;
  for (const Momentum& n : momenta) {
    if (square_of(n) < (reach + 1) * (reach + 1)) shells[square_of(n)] += degeneracy;
  }
  int held = 0;
  for (const auto& [shell, states] : shells) {
    if (held + states == particles) return shell;
    if (held + states > particles) {
      throw InputError(fmt::format("{} particles leave an open shell; the nearest closed ones hold {}{}",
                                   particles, held > 0 ? fmt::format("{} and ", held) : "", held + states));
    }
    held += states;
  }
  throw InputError(fmt::format("the basis has whole shells for only {} particles, not {}", held, particles));
}

// <pq|V|rs> = W (Is It - Xs Xt) + B (Xs It - Is Xt), as a table by spins, isospins and momentum transfer.
class MinnesotaForce {
 public:
  struct Nucleon {
    int cell;  // its momentum's number in the table
    int spin, isospin;
  };

  MinnesotaForce(int reach, double length, bool has_protons)
      : side_(4 * reach + 1), cells_(side_ * side_ * side_), has_protons_(has_protons) {
    const auto gaussian = [&](const Gaussian& part, double q_squared) {
      return part.depth / std::pow(length, 3) * std::pow(std::numbers::pi / part.kappa, 1.5) *
             std::exp(-q_squared / (4 * part.kappa));
    };
    values.resize(std::size_t{1} * cells_ * sums * (has_protons ? sums : 1));
    for (const Momentum& transfer : momenta_within(2 * reach)) {
      const double q_squared = std::pow(2 * std::numbers::pi / length, 2) * square_of(transfer);
      const double repulsion = gaussian(minnesota_repulsion, q_squared),
                   triplet = gaussian(minnesota_triplet, q_squared),
                   singlet = gaussian(minnesota_singlet, q_squared);
      const double w = (repulsion + triplet / 2 + singlet / 2) / 2, b = (triplet - singlet) / 4;
      for (int kind = 0; kind < sums * (has_protons ? sums : 1); ++kind) {
        const int spins = kind % sums, isospins = has_protons ? kind / sums : 2 * alike;
        const int is = keeps(spins), xs = swaps(spins), it = keeps(isospins), xt = swaps(isospins);
        values[kind * cells_ + cells_ / 2 + cell_of(transfer)] =
            w * (is * it - xs * xt) + b * (xs * it - is * xt);
      }
    }
  }

  int cell_of(const Momentum& n) const { return (n[0] * side_ + n[1]) * side_ + n[2]; }
  int bra(int p, int q) const { return pair_start(p, q) + cells_ / 2 + nucleons[p].cell; }
  int ket(int r, int s) const { return pair_start(r, s) - nucleons[r].cell; }

  double antisymmetrised(int p, int q, int r, int s) const {
    const auto change = [&](int Nucleon::* number) {
      return nucleons[p].*number + nucleons[q].*number - nucleons[r].*number - nucleons[s].*number;
    };
    if ((change(&Nucleon::cell) | change(&Nucleon::spin) | change(&Nucleon::isospin)) != 0) return 0;
    return values[bra(p, q) + ket(r, s)] - values[bra(p, q) + ket(s, r)];
  }

  std::vector<Nucleon> nucleons;
  std::vector<double> values;

 private:
  // A pair's spins have the code 0 or 1 if they differ. The sum of the bra's and the ket's gives I and X.
  static constexpr int alike = 2, sums = 2 * alike + 1;
  static int code(int first, int second) { return first == second ? alike : first; }
  static int keeps(int sum) { return sum != 1; }
  static int swaps(int sum) { return sum == 1 || sum == 2 * alike; }

  int pair_start(int p, int q) const {
    const Nucleon &one = nucleons[p], &other = nucleons[q];
    return cells_ *
           (code(one.spin, other.spin) + (has_protons_ ? sums * code(one.isospin, other.isospin) : 0));
  }

  int side_, cells_;
  bool has_protons_;
};

}  // namespace

Matter::Kind parse_matter_kind(std::string_view name) {
  const std::string word = to_lower(trim(name));
  if (word == "neutron") return Matter::Kind::neutron;
  if (word == "symmetric") return Matter::Kind::symmetric;
  throw InputError("the kind of matter is neutron or symmetric, not " + quote(name));
}

void validate_density(double density) {
  if (!(density >= 1e-12 && density <= 100))
    throw InputError(fmt::format("the density must be between 1e-12 and 100 fm^-3, not {}", density));
}

Hamiltonian hamiltonian_of(const Matter& matter) {
  validate_density(matter.density);
  if (matter.particles < 1) throw InputError("matter needs a positive number of particles");
  const int reach = reach_of(matter), isospins = matter.kind == Matter::Kind::symmetric ? 2 : 1;
  std::vector<Momentum> momenta = momenta_within(reach);
  if (matter.n2max) std::erase_if(momenta, [&](const Momentum& n) { return square_of(n) > *matter.n2max; });
  const int last_shell = fermi_shell(momenta, reach, 2 * isospins, matter.particles);

  constexpr double hbar_c = 197.3269788, mass = 939.565;  // MeV fm, MeV
  const double length = std::cbrt(matter.particles / matter.density);
  const double kinetic_unit = std::pow(hbar_c * 2 * std::numbers::pi / length, 2) / (2 * mass);
  const auto force = std::make_shared<MinnesotaForce>(reach, length, isospins == 2);
  Hamiltonian made{.occupied = matter.particles, .is_thread_safe = true};
  std::vector<double> kinetic;
  for (const bool is_filled : {true, false}) {
    for (int species = 0; species < 2 * isospins; ++species) {
      for (const Momentum& n : momenta) {
        if ((square_of(n) <= last_shell) != is_filled) continue;
        made.basis.states.push_back({n[0], n[1], n[2], species % 2, species / 2});
        force->nucleons.push_back({force->cell_of(n), species % 2, species / 2});
        kinetic.push_back(kinetic_unit * square_of(n));
      }
    }
  }
  made.one_body = [kinetic](int p, int q) { return p == q ? kinetic[p] : 0; };
  made.two_body = [force](int p, int q, int r, int s) { return force->antisymmetrised(p, q, r, s); };
  made.table = TabulatedForce{force->values, [force](int p, int q) { return force->bra(p, q); },
                              [force](int r, int s) { return force->ket(r, s); }};
  return made;
}

}  // namespace femto::cc
