#pragma once

#include "femto/cc/equations/m_scheme/amplitudes.hpp"
#include "femto/tensor/blocks/element_finder.hpp"

namespace femto::cc {

/// The two terms of the connected triples as one product over all states x,
///   t2[jkae] v[eibc] - t2[imbc] v[majk] = left[jkax] right[ixbc],
/// and the factors of the disconnected ones. States are renumbered so that those of one charge are
/// neighbours, which makes each factor a set of plain matrices. Every rank has them whole.
struct TriplesFactors {
  /// The states of one charge.
  struct Sector {
    Charge charge, opposite;
    std::uint32_t first, size;
  };
  struct SortedStates {
    /// Of the basis's states from `first` on.
    SortedStates(const tensor::Space& basis, int first);

    std::shared_ptr<tensor::Space> space;
    std::vector<int> original;
    std::vector<Sector> sectors;
  };
  struct Factor {
    tensor::BlockTensor blocks;
    tensor::ElementFinder finder;
  };

  TriplesFactors(const Device& device, compute::Queue& queue, const Hamiltonian& hamiltonian,
                 const MSchemeAmplitudes& amplitudes);

  SortedStates particles, all;
  std::optional<Factor> left, right;  ///< (jk|ax) and (ix|bc)
  std::optional<Factor> t1, oovv;     ///< (i|a) and (jk|bc), unless the singles vanish
};

}  // namespace femto::cc
