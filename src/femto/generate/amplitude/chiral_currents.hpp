#pragma once

// Splits each current by the chirality of its massless fermions. A gauge vertex keeps a massless line's
// chirality, so most settings of their helicities vanish, and they are left out when the program is planned.
// Each vertex term then becomes one of the kernel's operations on two-component spinors.

#include <vector>

#include "femto/generate/amplitude/currents.hpp"
#include "femto/generate/amplitude/kernels/program.hpp"
#include "femto/generate/amplitude/routines.hpp"

namespace femto::generate {

/// A current for one setting of the helicities of its massless fermions. Settings that vanish do not appear.
struct ChiralCurrent {
  struct Input {
    int current = -1;
    Form form = Form::scalar;  ///< for a massive fermion, the half that is used
    int slot = 0;
  };

  /// A vertex term in the shape of one of the kernel's operations.
  struct Term {
    Operation operation = Operation::scale;
    std::vector<Input> inputs;
    std::complex<double> factor = 1;
    Form result = Form::scalar;
    const Fusion* fusion = nullptr;
    const ColourTable* colour_table = nullptr;
    const Routines::Entry* routine = nullptr;  ///< of a general operation
  };

  const Current* current = nullptr;
  LegSet right_handed = 0;  ///< among its massless fermions
  Form source_form = Form::scalar;
  Form form = Form::scalar;  ///< after the propagator
  double width = 0;
  const Routines::Entry* numerator = nullptr;  ///< unless the kernel knows it
  std::vector<Term> terms;
};

struct ChiralOptions {
  bool real_polarisations = true;
  bool spacelike_widths = true;
  LegSet left_handed_only = 0;
  int incoming = 2;
};

struct ChiralCurrents {
  ChiralCurrents(const Currents& currents, const Model& model, const ChiralOptions& options);

  /// The sign from sorting the external fermions of `first` followed by those of `second`.
  double fermion_sign(LegSet first, LegSet second) const;

  std::vector<ChiralCurrent> all;
  std::vector<std::vector<int>> of_current;
  LegSet fermions = 0;
  Routines routines;
};

}  // namespace femto::generate
