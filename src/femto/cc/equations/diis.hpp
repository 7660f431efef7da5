#pragma once

#include <deque>

#include "femto/cc/kernels/steps.hpp"
#include "femto/tensor/blocks/block_tensor.hpp"

namespace femto::cc {

/// Steps amplitudes towards a vanishing residual by Pulay's extrapolation. It keeps each earlier step R/D and
/// the move that followed it. These shrink as the solution nears, so single precision costs it no accuracy.
class Diis {
 public:
  /// This rank's elements of three tensors, which must outlive this.
  struct Unknowns {
    compute::Span<double> amplitudes;
    compute::Span<const double> residual, denominators;
    const tensor::BlockLayout* layout = nullptr;  ///< null if every rank has all elements
  };
  /// One of the arrays that the next steps depend on.
  struct Array {
    const tensor::BlockLayout* layout;
    compute::Span<std::byte> own;
    std::size_t element_size;
  };

  /// `depth` counts the newest step too.
  Diis(Device device, compute::Queue& queue, const std::vector<Unknowns>& unknowns, int depth,
       double damping);

  /// Takes the step R/D, and returns its norm.
  double find_step(compute::Queue& queue);
  /// Moves the amplitudes, and keeps the step.
  void advance(compute::Queue& queue);

  int kept() const { return static_cast<int>(kept_.size()); }
  /// The amplitudes, then each kept step and its move from the oldest on.
  std::vector<Array> arrays() const;
  /// Makes room for `count` steps, and lets `read` fill each of the arrays in turn.
  void restore(compute::Queue& queue, int count, const std::function<void(const Array&)>& read);

 private:
  using Vector = std::vector<compute::Buffer<float>>;  // for each part
  struct Part {
    Unknowns tensors;
    compute::Buffer<Chunk> chunks;  // this rank's
    std::vector<int> owners;        // of all ranks' chunks, in order
  };
  struct Record {
    Vector step, move;
    std::deque<double> overlaps;  // of the step with each older one, and with itself
  };

  Vector new_vector(compute::Queue& queue) const;
  std::deque<double> overlaps_of(compute::Queue& queue, const Vector& step, std::size_t older) const;
  std::vector<double> coefficients() const;
  void forget_oldest();

  Device device_;
  std::vector<Part> parts_;
  std::size_t most_kept_;
  double damping_;
  std::deque<Record> kept_;
  Record newest_;
};

}  // namespace femto::cc
