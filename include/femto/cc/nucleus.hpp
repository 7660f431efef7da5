#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace femto::cc {

/// The excited states of a nucleus, or the states of a neighbour, by equation-of-motion CCSD.
struct Spectrum {
  static constexpr int max_levels = 100;
  /// Excited, with a nucleon attached, and with one removed.
  enum class Kind { ee, ea, ip };

  Kind kind = Kind::ee;
  bool of_proton = false;  ///< which nucleon is attached or removed
  int levels = 6;          ///< the lowest so many
  /// As `0+ 2+` or `5/2-`; if empty, every spin and parity.
  std::string spins;
};

/// `ee`, `ea` or `ip`, and `p`, `n` or nothing. Throws `InputError`.
Spectrum parse_spectrum(std::string_view kind, std::string_view nucleon);

/// As `2+` or `5/2-`, for a parity of 1 or -1.
std::string spin_name(int two_j, int parity);

/// What the charge radius squared has beside that of point protons, in fm^2. The values are those of imsrg++.
struct ChargeConstants {
  double proton = 0.707, neutron = -0.1161;  ///< their own mean-square charge radii
  double darwin_foldy = 0.033172;
};

struct Nucleus {
  int z = 0, n = 0;  ///< protons and neutrons, the core's included
  /// The filled orbits outside the core, as `0s1 0p3`; if empty, the closed shells that hold the nucleons.
  std::string protons, neutrons;
  bool radius = false;
  ChargeConstants charge;
  std::optional<Spectrum> spectrum;
  /// The A in the Hamiltonian; by default that of the nucleus, or of the neighbour whose spectrum is wanted.
  std::optional<int> mass;

  /// The nucleons of the states that are wanted.
  int final_nucleons() const;
  /// Throws `InputError`.
  void validate() const;
};

}  // namespace femto::cc
