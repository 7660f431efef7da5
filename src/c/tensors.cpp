#include "c/tensors.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace femto::c {

using namespace femto::tensor;

Type type_from(int type) {
  if (type < FEMTO_FLOAT32 || type > FEMTO_COMPLEX128)
    throw InputError(fmt::format("{} is not a femto_type", type));
  return static_cast<Type>(type);
}

void require_valid(const femto_layout& layout) {
  if (layout.rank < 0 || layout.rank > static_cast<int>(Expression::max_rank))
    throw InputError(fmt::format("a rank must be 0 to {}, not {}", Expression::max_rank, layout.rank));
  if (layout.rank > 0) require(layout.extents, "extents");
}

Layout layout_of(const femto_layout& layout) {
  require_valid(layout);
  Extents extents(layout.extents, layout.extents + layout.rank);
  if (layout.strides != nullptr) return {std::move(extents), {layout.strides, layout.strides + layout.rank}};
  return layout.order == FEMTO_COLUMN_MAJOR ? Layout::column_major(std::move(extents))
                                            : Layout::row_major(std::move(extents));
}

std::vector<Layout> layouts_of(const femto_layout* layouts, std::size_t count) {
  require(layouts, "layouts");
  std::vector<Layout> all;
  for (const femto_layout& layout : std::span(layouts, count)) all.push_back(layout_of(layout));
  return all;
}

void require_inputs(const Expression& expression, int count) {
  if (count != std::ssize(expression.inputs))
    throw InputError(fmt::format("the expression has {} inputs, not {}", expression.inputs.size(), count));
}

const Tensor& values_on(const Device& device, const femto_tensor* given, std::optional<Type> type) {
  if (given == nullptr) throw InputError("a tensor has not been created");
  const compute::DeviceInfo &own = given->queues->device().info(), &wanted = device.info();
  if (&own != &wanted && !(own.has_host_memory() && wanted.has_host_memory())) {
    throw InputError(
        fmt::format("a tensor is on {}, and was not made with the same handle as this work on {}", own.name,
                    wanted.name));
  }
  if (type && given->values.type() != *type) {
    throw InputError(
        fmt::format("a tensor of {} cannot go with {}", name_of(given->values.type()), name_of(*type)));
  }
  return given->values;
}

namespace {

// The bytes of an array that is to fill a tensor, or to be filled from it.
template <class Byte, class Void>
std::span<Byte> matching_bytes(const femto_tensor* given, int type, const femto_layout* layout, Void* array) {
  if (given == nullptr) throw InputError("the tensor has not been created");
  const Tensor& values = values_on(given->queues->device(), given, type_from(type));
  const Layout found = layouts_of(layout, 1)[0], &wanted = values.layout();
  if (found.extents != wanted.extents) {
    throw InputError(fmt::format("the tensor has the extents ({}), but the array ({})",
                                 fmt::join(wanted.extents, ", "), fmt::join(found.extents, ", ")));
  }
  if (values.bytes().empty()) return {};
  for (std::size_t i = 0; i < found.rank(); ++i) {
    if (found.extents[i] > 1 && found.strides[i] != wanted.strides[i])
      throw InputError("the array must be dense, and in the tensor's order");
  }
  require(array, "array");
  return {static_cast<Byte*>(array), values.bytes().size()};
}

}  // namespace
}  // namespace femto::c

femto_status femto_tensor_create(femto_device* device, femto_type type, const femto_layout* layout,
                                 femto_tensor** tensor) {
  using namespace femto::c;
  return guarded([&] {
    require(tensor, "tensor");
    *tensor = nullptr;
    require(layout, "layout");
    if (layout->strides != nullptr) throw femto::InputError("a tensor is dense, so its strides must be null");
    // With a queue of its own, the memory goes back to the system when the tensor is freed, and to no cache.
    const auto& queues = shared_queues_of(device);
    Queue queue = queues->device().queue();
    Tensor values(queue, type_from(type), layout_of(*layout).extents,
                  layout->order == FEMTO_COLUMN_MAJOR ? Order::column_major : Order::row_major);
    queue.zero(values.bytes());
    queue.wait();
    *tensor = new femto_tensor{queues, std::move(values)};
  });
}

femto_status femto_tensor_upload(femto_tensor* tensor, femto_type type, const femto_layout* layout,
                                 const void* array) {
  using namespace femto::c;
  return guarded([&] {
    const auto bytes = matching_bytes<const std::byte>(tensor, type, layout, array);
    tensor->queues->lend([&](Queue& queue) { queue.upload(bytes, tensor->values.bytes()); });
  });
}

femto_status femto_tensor_download(const femto_tensor* tensor, femto_type type, const femto_layout* layout,
                                   void* array) {
  using namespace femto::c;
  return guarded([&] {
    const auto bytes = matching_bytes<std::byte>(tensor, type, layout, array);
    tensor->queues->lend([&](Queue& queue) { queue.download(tensor->values.bytes(), bytes); });
  });
}

void femto_tensor_free(femto_tensor* tensor) { delete tensor; }
