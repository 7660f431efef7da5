#include "femto/cc/equations/m_scheme/uncoupling.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "femto/cc/hamiltonians/angular_momentum.hpp"

namespace femto::cc {
namespace {

class Uncoupling {
 public:
  struct State {
    int orbit, twice_j, twice_m;
    int spin_state;  // numbers the pairs (j, m)
  };

  explicit Uncoupling(CoupledOperator coupled) : coupled_(std::move(coupled)) {
    for (const Orbit& orbit : coupled_.orbits()) j_count_ = std::max(j_count_, orbit.twice_j + 1);
    std::vector<std::array<int, 2>> spins;
    for (int j = 1; j < j_count_; j += 2) {
      for (int m = -j; m <= j; m += 2) spins.push_back({j, m});
    }
    spin_states_ = spins.size();
    for (const auto& [j1, m1] : spins) {
      for (const auto& [j2, m2] : spins) {
        for (int j = 0; j < j_count_; ++j) coefficients_.push_back(clebsch_gordan(j1, m1, j2, m2, 2 * j));
      }
    }
  }

  void add_state(int orbit, int twice_m) {
    const int twice_j = coupled_.orbits()[orbit].twice_j;
    states_.push_back({orbit, twice_j, twice_m, (twice_j * twice_j - 1) / 4 + (twice_j + twice_m) / 2});
  }
  const std::vector<Orbit>& orbits() const { return coupled_.orbits(); }

  double h(int p, int q) const {
    return states_[p].twice_m == states_[q].twice_m ? coupled_.h(states_[p].orbit, states_[q].orbit) : 0;
  }

  double v(int p, int q, int r, int s) const {
    const State &a = states_[p], &b = states_[q], &c = states_[r], &d = states_[s];
    if (a.twice_m + b.twice_m != c.twice_m + d.twice_m) return 0;
    const double *const bra = coefficients(a, b), *const ket = coefficients(c, d);
    const int lowest = std::max(
        {std::abs(a.twice_j - b.twice_j), std::abs(c.twice_j - d.twice_j), std::abs(a.twice_m + b.twice_m)});
    const int highest = std::min(a.twice_j + b.twice_j, c.twice_j + d.twice_j);
    double sum = 0;
    for (int j = lowest / 2; j <= highest / 2; ++j)
      sum += bra[j] * ket[j] * coupled_.v(a.orbit, b.orbit, c.orbit, d.orbit, j);
    return sum * (a.orbit == b.orbit ? std::numbers::sqrt2 : 1) *
           (c.orbit == d.orbit ? std::numbers::sqrt2 : 1);
  }

 private:
  const double* coefficients(const State& first, const State& second) const {
    return &coefficients_[(first.spin_state * spin_states_ + second.spin_state) * j_count_];
  }

  CoupledOperator coupled_;
  std::vector<State> states_;
  int j_count_ = 0;
  std::size_t spin_states_ = 0;
  std::vector<double> coefficients_;
};

}  // namespace

Hamiltonian in_m_scheme(CoupledOperator coupled, const std::vector<bool>& is_filled) {
  Hamiltonian made{.basis = {.moduli = {0, 2}}, .constant = coupled.constant, .is_thread_safe = true};
  const auto uncoupling = std::make_shared<Uncoupling>(std::move(coupled));
  for (const bool fills : {true, false}) {
    for (int a = 0; a < std::ssize(is_filled); ++a) {
      const Orbit& orbit = uncoupling->orbits()[a];
      for (int m = -orbit.twice_j; m <= orbit.twice_j && is_filled[a] == fills; m += 2) {
        uncoupling->add_state(a, m);
        made.basis.states.push_back({m, orbit.l % 2, orbit.is_proton});
        made.occupied += fills;
      }
    }
  }
  made.one_body = [uncoupling](int p, int q) { return uncoupling->h(p, q); };
  made.two_body = [uncoupling](int p, int q, int r, int s) { return uncoupling->v(p, q, r, s); };
  return made;
}

}  // namespace femto::cc
