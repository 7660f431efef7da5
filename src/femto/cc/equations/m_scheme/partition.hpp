#pragma once

#include <string>
#include <string_view>

#include "femto/cc/hamiltonian.hpp"

namespace femto::cc {

/// A basis, split into the reference's holes and its particles. A tensor's kind has a letter for each leg:
/// `o` for a hole and `v` for a particle.
struct Partition {
  /// Throws `InputError` for a Hamiltonian that is incomplete, or beyond the limits.
  explicit Partition(const Hamiltonian& hamiltonian);

  /// `ijab` gives `oovv`.
  static std::string kind_of(std::string_view indices);

  /// How every tensor of a kind is stored. Legs of one type on the same side are antisymmetric.
  tensor::BlockShape shape(std::string_view kind) const;
  /// An `oovv` tensor as matrices (ia|jb), with all its elements spelled out.
  tensor::BlockShape ring_shape() const;
  /// The basis's number for state 0 of a leg.
  int first_state(char type) const { return type == 'o' ? 0 : static_cast<int>(holes->states.size()); }

  std::shared_ptr<const tensor::Space> holes, particles;
};

}  // namespace femto::cc
