#pragma once

#include <filesystem>
#include <optional>
#include <string_view>

#include "femto/tensor/config.hpp"

namespace femto::cc {

/// How far to go. `reference` is Hartree-Fock where that is solved.
enum class Method { reference, mbpt2, ccd, ccsd };

/// `hf`, `mbpt2`, `ccd` or `ccsd`.
Method parse_method(std::string_view name);

/// How amplitudes are kept: by their projections, or coupled to good angular momentum.
enum class Scheme { m, j };

/// `m`, `j`, or nothing for `auto`.
std::optional<Scheme> parse_scheme(std::string_view name);

struct Config {
  static constexpr int max_diis = 32;

  Method method = Method::ccsd;  ///< CCSD is CCD where the symmetry forbids singles
  bool triples = false;          ///< adds (T)

  /// Iterations end when the norm of the step R/D is below this: by default 1e-9, but 1e-8 for symmetric and
  /// 1e-7 for neutron matter.
  std::optional<double> tolerance;
  int max_iterations = 300;
  int diis = 8;        ///< how many earlier steps the next is made from; 0 or 1 for plain steps
  double damping = 0;  ///< the share of each step that is left out, below 1
  /// Lowers each hole's level in the denominators of the start and the steps, and changes no solution. By
  /// default there is one only if the gap is narrow or inverted, or the first solution is above the
  /// reference.
  std::optional<double> level_shift;

  /// Where the state is saved as the work goes on. If the file exists, the work resumes from it.
  std::filesystem::path checkpoint;
  /// The least time between two savings; by default ten times what the last one took.
  std::optional<double> checkpoint_seconds;

  std::optional<double> memory_bytes;  ///< the most that a rank may need; by default what its device has
  tensor::Config contractions;

  bool lambda_triples = false;  ///< adds Lambda-CCSD(T), which then counts in place of (T)
  /// For nuclei and molecules; by default that of the checkpoint, or else the coupled one.
  std::optional<Scheme> scheme;

  /// Throws `InputError`.
  void validate() const;
};

}  // namespace femto::cc
