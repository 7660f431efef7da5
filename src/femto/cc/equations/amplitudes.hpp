#pragma once

#include "femto/cc/equations/diis.hpp"
#include "femto/cc/result.hpp"

namespace femto::cc {

/// Equations R(x) = 0, which are solved by steps R/D.
class Equations {
 public:
  virtual ~Equations() = default;

  /// Works out the residuals, and returns an energy that shows their progress.
  virtual double evaluate(compute::Queue& queue, const std::function<void()>& between_terms) = 0;
  virtual std::vector<Diis::Unknowns> unknowns() const = 0;

  /// For the progress bar, and for the log.
  virtual std::string_view task() const = 0;
  virtual std::string describe(std::size_t number, const Iteration& iteration) const = 0;
};

/// The amplitudes t1 and t2 of one Hamiltonian, in either scheme. Their equations give the correlation
/// energy.
class Amplitudes : public Equations {
 public:
  explicit Amplitudes(std::size_t holes) : holes_(static_cast<double>(std::max<std::size_t>(holes, 1))) {}

  /// Makes the denominators, with each hole lowered by `level_shift`. Returns the gap: the least that any
  /// excitation costs for each of its holes, without the shift.
  virtual double set_denominators(compute::Queue& queue, double level_shift) = 0;
  /// Sets the amplitudes to first order, and returns their energy. That is not finite if a denominator is 0.
  virtual double start_from_mbpt2(compute::Queue& queue) = 0;
  /// Tells one Hamiltonian from another.
  virtual double norm_of_elements(compute::Queue& queue) const = 0;

  /// How strongly a hole couples to the double excitations: the root of sum v[ijab]^2 / 4 for each hole.
  double coupling(compute::Queue& queue) const;
  /// Sum t[ijab]^2 / 4 for each hole, which is small where the reference is near the state.
  double weight_of_doubles(compute::Queue& queue) const;
  /// The correlation energy of the best mixture of the reference with the doubles in their present direction,
  /// which the ground state's cannot exceed. The amplitudes must be so small that the equations are linear.
  double variational_energy(compute::Queue& queue);

  std::string_view task() const override { return "iterations"; }
  std::string describe(std::size_t number, const Iteration& iteration) const override;

 protected:
  enum class Doubles { force, amplitudes, residual };
  /// Sum first[ijab] second[ijab] / 4, on every rank.
  virtual double sum_of_products(compute::Queue& queue, Doubles first, Doubles second) const = 0;

 private:
  double holes_;
};

}  // namespace femto::cc
