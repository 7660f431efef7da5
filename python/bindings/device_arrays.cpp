#include "bindings/device_arrays.hpp"

#include <bit>

#include <nanobind/stl/complex.h>
#include <nanobind/stl/pair.h>

#include "femto/core/error.hpp"
#include "femto/tensor/host_plan.hpp"

namespace femto::python {
namespace {

using Pair = std::pair<int, int>;

/// Keeps another library's array alive.
struct Borrowed {
  nb::ndarray<nb::ro> array;
};

nb::tuple import_capsule(nb::handle capsule) {
  nb::ndarray<> writable;
  const bool is_writable = nb::try_cast(capsule, writable, /*convert=*/false);
  const auto array =
      is_writable ? nb::ndarray<nb::ro>(writable) : nb::cast<nb::ndarray<nb::ro>>(capsule, false);
  if (array.dtype().lanes != 1) throw InputError("an array's elements must be single numbers");
  return nb::make_tuple(Borrowed{array}, reinterpret_cast<std::uintptr_t>(array.data()),
                        std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                        std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()),
                        Pair(array.dtype().code, array.dtype().bits), !is_writable);
}

// An object whose `__dlpack__` makes the capsule.
template <class... Access>
nb::object exporter_of(nb::handle array, Pair type, Pair device) {
  const ArrayView view(array);
  const nb::dlpack::dtype element{static_cast<std::uint8_t>(type.first),
                                  static_cast<std::uint8_t>(type.second), 1};
  return nb::ndarray<nb::array_api, Access...>(view.address, view.shape.size(), view.shape.data(), array,
                                               view.steps.data(), element, device.first, device.second)
      .cast();
}

// The last of the arrays is the output.
void contract_on_device(nb::handle call, const std::string& expression, const std::string& type,
                        const nb::list& arrays, tensor::Scalar alpha, tensor::Scalar beta,
                        const std::string& algorithm) {
  std::vector<tensor::Layout> layouts;
  std::vector<const void*> inputs;
  void* output = nullptr;
  for (const nb::handle array : arrays) {
    const ArrayView view(array);
    layouts.push_back({{view.shape.begin(), view.shape.end()}, {view.steps.begin(), view.steps.end()}});
    inputs.push_back(output = view.address);
  }
  inputs.pop_back();
  const Device& device = queues_of(call).device();
  run_on(call, [&](compute::Queue& queue) {
    tensor::HostPlan(device, expression, tensor::parse_type(type), std::move(layouts),
                     {.algorithm = tensor::parse_algorithm(algorithm)})
        .run_on_device(queue, inputs, output, alpha, beta);
  });
}

/// The handle of a CUDA or HIP stream, or none for a queue of femto's own.
using Stream = std::optional<std::uintptr_t>;

void run_on_stream(QueuePool& queues, Stream stream, const std::function<void(compute::Queue&)>& work) {
  run([&](Progress&) {
    if (!stream) return queues.lend(work);
    compute::Queue queue = queues.device().queue_on(std::bit_cast<void*>(*stream));
    work(queue);
    queue.wait();
  });
}

}  // namespace

QueuePool& queues_of(nb::handle call) { return nb::cast<QueuePool&>(call.attr("device").attr("_core")); }

void run_on(nb::handle call, const std::function<void(compute::Queue&)>& work) {
  run_on_stream(queues_of(call), nb::cast<Stream>(call.attr("stream")), work);
}

ArrayView::ArrayView(nb::handle array)
    : address(std::bit_cast<void*>(nb::cast<std::uintptr_t>(array.attr("address")))),
      size(nb::cast<std::size_t>(array.attr("size"))),
      shape(nb::cast<std::vector<std::size_t>>(array.attr("shape"))),
      steps(nb::cast<std::vector<std::int64_t>>(array.attr("_steps"))) {}

DeviceMemory::~DeviceMemory() {
  try {
    if (buffer_ && is_shared_) device_.synchronize();
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a failed or inherited device has no work left
  }
}

void bind_device_arrays(nb::module_& module) {
  nb::class_<Borrowed>(module, "Borrowed");  // NOLINT(bugprone-unused-raii)
  nb::class_<DeviceMemory>(module, "DeviceMemory")
      .def_prop_ro("address", &DeviceMemory::address)
      .def("note_shared", &DeviceMemory::note_shared);
  module.def("allocate", [](QueuePool& queues, std::size_t bytes) {
    compute::Buffer<std::uint8_t> memory;
    run_on_stream(queues, {}, [&](compute::Queue& queue) { memory = queue.allocate<std::uint8_t>(bytes); });
    return DeviceMemory(queues.device(), std::move(memory));
  });
  module.def("upload", [](QueuePool& queues, const Input<std::uint8_t>& bytes, std::uintptr_t address) {
    const compute::Span<std::uint8_t> to(std::bit_cast<std::uint8_t*>(address), bytes.size());
    run_on_stream(queues, {}, [&](compute::Queue& queue) { queue.upload(span_of(bytes), to); });
  });
  module.def(
      "download",
      [](QueuePool& queues, Stream stream, std::uintptr_t address, const Output<std::uint8_t>& bytes) {
        const compute::Span<std::uint8_t> from(std::bit_cast<std::uint8_t*>(address), bytes.size());
        run_on_stream(queues, stream, [&](compute::Queue& queue) { queue.download(from, span_of(bytes)); });
      },
      nb::arg(), nb::arg().none(), nb::arg(), nb::arg());
  module.def("wait_for_stream", [](QueuePool& queues, std::uintptr_t stream) {
    run_on_stream(queues, stream, [](compute::Queue&) {});
  });
  module.def("contract_on_device", contract_on_device);
  module.def("import_capsule", import_capsule);
  module.def("exporter_of", [](nb::handle array, Pair type, Pair device, bool read_only) {
    return read_only ? exporter_of<nb::ro>(array, type, device) : exporter_of<>(array, type, device);
  });
}

}  // namespace femto::python
