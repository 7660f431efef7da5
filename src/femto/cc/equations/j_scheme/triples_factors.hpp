#pragma once

#include "femto/cc/equations/j_scheme/coupled_state.hpp"
#include "femto/cc/equations/j_scheme/hole_triples.hpp"
#include "femto/cc/equations/j_scheme/triples_layout.hpp"
#include "femto/cc/hamiltonians/angular_momentum.hpp"

namespace femto::cc {

/// The triples of one side before they are antisymmetrised, as one product for each channel of (bc):
///   X[(bc) a; (jk) i] = - v[bc,ei] t2[ea,jk] + t2[bc,mi] v[ma,jk] + v[bc,jk] t1[a,i].
/// The first factors depend on no other hole, and stay on the device. The second ones take the recoupling.
class CoupledTriplesFactors {
 public:
  /// Without t2 the first two terms are left out, and without t1 the last. `pairs` are those of two
  /// particles.
  CoupledTriplesFactors(const CoupledState& state, const CoupledStates& pairs,
                        std::span<const QuantumNumbers> channels, const CoupledTensor* t1,
                        const CoupledTensor* t2);

  /// X for up to `triples_width` states of holes. It lasts until the next call.
  compute::Span<const double> multiply(const TriplesLayout& layout, std::span<const HoleTripleState> holes);

 private:
  struct OnHost {
    const CoupledLayout* layout = nullptr;
    std::vector<double> values;
  };
  /// A sector of the summed index e or m, and its first row among the first factors of one hole i.
  struct Summed {
    bool is_hole;
    int sector, first_row;
  };
  /// Rows of the first factors, each of which runs over (bc).
  struct Slab {
    std::int64_t offset;
    int rows;
    std::vector<Summed> sums;
  };
  struct Channel {
    QuantumNumbers numbers;
    int pairs;
    std::map<std::array<HoleOrbit, 2>, Slab> slabs;  // by (j, k), or by (i, none)
    RecouplingCache recoupling;
  };
  /// The slabs that some states need, one after another, and the second factors for them.
  struct Product {
    std::vector<const Slab*> slabs;
    int depth = 0;
    std::vector<double> second;
  };

  const OrbitSpace& space(bool of_holes) const { return *context_.spaces.at(of_holes ? 'o' : 'v'); }
  void list_slabs(Channel& channel, const OnHost& vvov, const OnHost& vvoo,
                  std::vector<double>& values) const;
  Product product_for(Channel& channel, const TriplesLayout& layout, const TriplesLayout::Matrix& matrix,
                      std::span<const HoleTripleState> holes) const;
  void add_connected(Channel& channel, const Slab& slab, int twice_total, const TriplesLayout::Matrix& matrix,
                     const HoleTripleState::Parent& parent, double* second) const;

  const CoupledContext& context_;
  OnHost t1_, t2_, ovoo_;
  std::vector<Channel> channels_;
  compute::Buffer<double> first_factors_;
  compute::Buffer<double> gathered_,
      triples_;  // kept, since clearing new pages would take a tenth of the time
};

}  // namespace femto::cc
