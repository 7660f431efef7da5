#include "femto/tensor/host_batch.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/tensor/overlap.hpp"

namespace femto::tensor {

HostBatch::HostBatch(const Device& device, Queue& queue, const Expression& expression, Type type,
                     std::span<const Member> members)
    : type_(type),
      needed_(sizes_for(members)),
      batch_(device, queue, expression, type, members.size(),
             [members](std::size_t i) { return members[i]; }) {}

void HostBatch::require_inside(const Member& member) {
  constexpr std::int64_t last_offset = std::int64_t{1} << 57;  // leaves room to count in bytes
  for (std::size_t i = 0; i < 3; ++i) {
    if (member.offsets[i] < -Reach::of(member.layouts[i]).low || member.offsets[i] > last_offset)
      throw InputError(fmt::format("a member starts outside the array {}", "abc"[i]));
  }
}

HostBatch::Sizes HostBatch::sizes_for(std::span<const Member> members) {
  Sizes sizes{};
  for (const Member& member : members) {
    require_inside(member);
    for (std::size_t i = 0; i < 3; ++i) {
      if (const Reach reach = Reach::of(member.layouts[i]); !reach.empty())
        sizes[i] = std::max(sizes[i], member.offsets[i] + reach.high);
    }
  }
  return sizes;
}

void HostBatch::require_room(const Sizes& sizes) const {
  for (std::size_t i = 0; i < 3; ++i) {
    if (sizes[i] < needed_[i])
      throw InputError(
          fmt::format("the batch needs {} elements of {}, which has {}", needed_[i], "abc"[i], sizes[i]));
  }
}

void HostBatch::run(Queue& queue, const Sizes& sizes, const void* a, const void* b, void* c, Scalar alpha,
                    std::optional<Scalar> beta) {
  if (queue.device().has_host_memory()) return run_on_device(queue, sizes, a, b, c, alpha, beta);
  require_room(sizes);
  const auto copy = [&](const void* array, std::size_t i) {
    if (array == nullptr && needed_[i] > 0) throw InputError("an array of the batch is a null pointer");
    return queue.upload(std::span(static_cast<const std::byte*>(array), needed_[i] * element_bytes(type_)));
  };
  const auto left = copy(a, 0), right = copy(b, 1), result = copy(c, 2);
  batch_.run(queue, left.view().address(), right.view().address(), result.view().address(), alpha, beta);
  queue.download(result.view(), std::span(static_cast<std::byte*>(c), result.size()));
}

void HostBatch::run_on_device(Queue& queue, const Sizes& sizes, const void* a, const void* b, void* c,
                              Scalar alpha, std::optional<Scalar> beta) {
  require_room(sizes);
  batch_.run(queue, a, b, c, alpha, beta);
  queue.wait();
}

}  // namespace femto::tensor
