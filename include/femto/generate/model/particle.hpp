#pragma once

#include <array>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

namespace femto::generate {

struct Monomial;

using ParticleId = int;

enum class Colour { singlet, triplet, antitriplet, octet, sextet, antisextet };

constexpr Colour conjugate(Colour colour) {
  using enum Colour;
  return std::array{singlet, antitriplet, triplet, octet, antisextet, sextet}[static_cast<int>(colour)];
}
/// The dimension, with the sign that UFO and SLHA give the conjugate representations.
constexpr int signed_dimension(Colour colour) {
  return std::array{1, 3, -3, 8, 6, -6}[static_cast<int>(colour)];
}
constexpr bool is_sextet(Colour colour) { return colour == Colour::sextet || colour == Colour::antisextet; }

enum class Spin { scalar, fermion, vector, tensor, other };

struct Particle {
  std::string name;
  int pdg = 0;
  ParticleId anti = 0;
  Spin spin = Spin::scalar;
  Colour colour = Colour::singlet;
  int charge_thirds = 0;
  double mass = 0;
  double width = 0;
  /// The factor on its propagator near the pole, which makes up for a width that was raised to be resolved.
  double pole_factor = 1;
  /// If the model gives it a propagator of its own: that, over i, for a width. See `fermion_numerator`.
  std::function<std::vector<Monomial>(double width)> propagator;

  int helicities() const {
    return spin == Spin::scalar ? 1 : spin == Spin::fermion || mass == 0 ? 2 : spin == Spin::vector ? 3 : 5;
  }
  /// The helicity of each state, with +-1 for a fermion. Opposite ones come in pairs, and 0 is the last.
  int helicity(int state) const {
    const int size = (spin == Spin::tensor ? 2 : spin == Spin::scalar ? 0 : 1) - state / 2;
    return state % 2 == 0 ? -size : size;
  }
  int colours() const { return std::abs(signed_dimension(colour)); }
  /// Whether its two hands go their own ways.
  bool is_chiral() const { return spin == Spin::fermion && mass == 0 && !propagator; }
};

}  // namespace femto::generate
