#pragma once

// The algebra of SU(3) in the colour-flow basis (Maltoni et al., hep-ph/0209271).

#include <utility>
#include <vector>

#include "femto/generate/model/flow.hpp"
#include "femto/generate/model/particle.hpp"

namespace femto::generate {

/// A sum of flows, in their order, with no zero coefficients.
using ColourTensor = std::vector<std::pair<Flow, double>>;

/// Sorts the terms and adds like ones.
ColourTensor simplified(ColourTensor terms);
/// Appends the terms, and leaves simplifying to the caller.
void add_multiple(ColourTensor& sum, double factor, const ColourTensor& tensor);

enum class ColourAccuracy {
  exact,
  leading,  ///< without the 1/N term of the gluon propagator, and with every junction kept
};

/// The flow of the lines through some labels in turn.
Flow chain_of(const std::vector<int>& labels);
/// The identity between two labels, of which the first has this colour as an incoming particle.
ColourTensor colour_identity(int first, int second, Colour colour);

/// Of tensors with no label in common.
ColourTensor product(const ColourTensor& first, const ColourTensor& second);
/// Sums over the index that two labels share.
ColourTensor sum_over(const ColourTensor& tensor, int first, int second);
/// Sums over the free index of `current` and the index `label` of `other`.
ColourTensor contract(const ColourTensor& current, const ColourTensor& other, int label,
                      ColourAccuracy accuracy);
/// Replaces an octet's matrix by the unit matrix, times its trace.
ColourTensor with_octet_traced(const ColourTensor& tensor, int label);
ColourTensor with_labels_swapped(const ColourTensor& tensor, int first, int second);

}  // namespace femto::generate
