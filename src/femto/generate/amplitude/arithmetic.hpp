#pragma once

// A small compiler for the routines of kernels/routine.hpp. It folds constants, eliminates common
// subexpressions and dead code, and hoists each value out of the loops over helicities that it does not
// depend on.

#include <complex>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "femto/generate/amplitude/kernels/routine.hpp"

namespace femto::generate {

struct RoutineTables {
  std::vector<RoutineLevel> levels;
  std::vector<std::uint32_t> loads;
  std::vector<Step> steps;
  std::vector<Summand> summands;
  std::vector<RoutineOutput> outputs;
};

/// Real arithmetic that is recorded rather than done. What is zero costs nothing, a constant factor waits
/// until the value is used, and what is asked for twice is worked out once.
class Arithmetic {
 public:
  /// A factor times a recorded value, of which number 0 is the constant 1.
  struct Real {
    double factor = 0;
    std::uint32_t node = 0;
    auto operator<=>(const Real&) const = default;
  };
  struct Complex {
    Real re, im;
    bool is_zero() const { return re.factor == 0 && im.factor == 0; }
    auto operator<=>(const Complex&) const = default;
  };
  struct ComplexProduct {
    std::complex<double> factor;
    Complex a, b = {{1}};
  };

  Arithmetic() : nodes_(1) {}

  static Complex constant(std::complex<double> value) { return {{value.real()}, {value.imag()}}; }

  /// A value that is loaded. Level 0 has the momenta, and level n + 1 the n-th current.
  Real input(int level, std::uint32_t position);
  /// The last level that a value depends on. It is worked out there, and not for each state of later ones.
  int level_of(const Complex& value) const;

  Complex sum(std::span<const ComplexProduct> products);
  Complex reciprocal(const Complex& z);
  Complex exp(const Complex& z);
  Complex log(const Complex& z);

  /// Appends all that `results` need to the tables. Result i is to be added at position i.
  Routine compile(std::span<const Real> results, int inputs, RoutineTables& tables) const;

 private:
  struct Node {
    Step::Kind kind = Step::Kind::sum;
    bool is_loaded = false;
    int level = 0;
    std::uint32_t position = 0;
    std::vector<Summand> summands;
  };

  Real sum(std::vector<Summand> summands);
  Real function(Step::Kind kind, Real first, Real second);
  Real function(Step::Kind kind, Real x) { return function(kind, x, {1}); }
  std::uint32_t node_for(Node node);
  int level_of(const Summand& summand) const;

  std::vector<Node> nodes_;
  std::map<std::uint64_t, std::uint32_t> known_;
};

}  // namespace femto::generate
