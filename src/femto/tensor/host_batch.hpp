#pragma once

#include "femto/tensor/batch.hpp"

namespace femto::tensor {

/// A `Batch` for the other languages: it checks its members against the arrays' sizes, and its outputs are
/// ready on return. One thread uses it at a time.
class HostBatch {
 public:
  using Sizes = std::array<std::int64_t, 3>;  ///< of a, b and c, in elements

  HostBatch(const Device& device, Queue& queue, const Expression& expression, Type type,
            std::span<const Member> members);

  /// On arrays in the host's memory. A CPU works on them where they lie; a GPU gets copies.
  void run(Queue& queue, const Sizes& sizes, const void* a, const void* b, void* c, Scalar alpha = 1,
           std::optional<Scalar> beta = {});
  void run_on_device(Queue& queue, const Sizes& sizes, const void* a, const void* b, void* c,
                     Scalar alpha = 1, std::optional<Scalar> beta = {});

  Type type() const { return type_; }
  /// Throws `InputError` if the member starts before its arrays, or beyond any memory.
  static void require_inside(const Member& member);

 private:
  static Sizes sizes_for(std::span<const Member> members);
  void require_room(const Sizes& sizes) const;

  Type type_;
  Sizes needed_;
  Batch batch_;
};

}  // namespace femto::tensor
