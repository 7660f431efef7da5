#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>

#include "femto/tensor/config.hpp"
#include "femto/tensor/expression.hpp"
#include "femto/tensor/matrix_product.hpp"

namespace femto::tensor {

/// One contraction of a batch: the layouts of its a, b and c, and the elements at which they start.
struct Member {
  std::array<Layout, 3> layouts;
  std::array<std::int64_t, 3> offsets;
};

/// Many contractions of two tensors, each with its own extents, within three arrays. All the small ones take
/// one launch, and each large one takes the dense path. Their outputs must not overlap.
class Batch {
 public:
  /// The list stays on the device, and is ready for other queues once `queue` has been waited for.
  Batch(const Device& device, Queue& queue, Type type, std::span<const MatrixProduct> products,
        Config config = {});
  /// `member(i)` describes each of `count` contractions, and may be asked more than once.
  Batch(const Device& device, Queue& queue, const Expression& expression, Type type, std::size_t count,
        const std::function<Member(std::size_t)>& member, Config config = {});
  Batch(Batch&&) noexcept;
  Batch& operator=(Batch&&) noexcept;
  ~Batch();

  /// As `Plan::run`, for every member.
  void run(Queue& queue, const void* a, const void* b, void* c, Scalar alpha = 1,
           std::optional<Scalar> beta = {});

  std::size_t large_members() const;
  const Report& report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace femto::tensor
