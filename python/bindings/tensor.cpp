#include <mutex>

#include <nanobind/stl/complex.h>

#include "bindings/binding.hpp"
#include "femto/tensor/host_batch.hpp"
#include "femto/tensor/host_plan.hpp"

namespace femto::python {
namespace {

template <class Array>
tensor::Type element_type(const Array& array) {
  using tensor::Type;
  const nb::dlpack::dtype type = array.dtype();
  if (type == nb::dtype<float>()) return Type::float32;
  if (type == nb::dtype<double>()) return Type::float64;
  if (type == nb::dtype<std::complex<float>>()) return Type::complex64;
  if (type == nb::dtype<std::complex<double>>()) return Type::complex128;
  throw InputError("tensors are float32, float64, complex64 or complex128");
}

template <class Array>
tensor::Layout layout_of(const Array& array) {
  return {{array.shape_ptr(), array.shape_ptr() + array.ndim()},
          {array.stride_ptr(), array.stride_ptr() + array.ndim()}};
}

void contract(QueuePool& queues, const std::string& expression,
              const std::vector<nb::ndarray<nb::ro, nb::device::cpu>>& inputs,
              const nb::ndarray<nb::device::cpu>& output, tensor::Scalar alpha, tensor::Scalar beta,
              const std::string& algorithm) {
  const tensor::Type type = element_type(output);
  std::vector<tensor::Layout> layouts;
  std::vector<const void*> arrays;
  for (const auto& input : inputs) {
    if (element_type(input) != type) throw InputError("the tensors differ in type");
    layouts.push_back(layout_of(input));
    arrays.push_back(input.data());
  }
  layouts.push_back(layout_of(output));
  run([&](Progress&) {
    tensor::HostPlan plan(queues.device(), expression, type, std::move(layouts),
                          {.algorithm = tensor::parse_algorithm(algorithm)});
    queues.lend([&](compute::Queue& queue) { plan.run(queue, arrays, output.data(), alpha, beta); });
  });
}

// Each input's indices and the output's, as numbers; whether it has `+=`; the indices' names.
nb::tuple parse_expression(const std::string& text, const std::vector<std::size_t>& ranks) {
  std::vector<tensor::Layout> layouts;
  layouts.reserve(ranks.size());
  for (const std::size_t rank : ranks) layouts.push_back(tensor::Layout::row_major(tensor::Extents(rank, 1)));
  const tensor::Expression given(text);
  if (given.inputs.size() != ranks.size())
    throw InputError("the expression has " + std::to_string(given.inputs.size()) + " inputs, not " +
                     std::to_string(ranks.size()));
  const tensor::Expression expression = given.expanded(layouts);
  expression.extents(layouts);
  return nb::make_tuple(expression.inputs, expression.output, expression.accumulates, expression.index_names);
}

class SharedBatch {
 public:
  using Flat = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;

  // Each table has a row for each member. Those of the extents are for row-major arrays.
  SharedBatch(QueuePool& queues, const std::string& expression, const std::string& type,
              const std::vector<Input<std::int64_t>>& extents, const Input<std::int64_t>& offsets)
      : queues_(queues) {
    run([&](Progress&) {
      std::vector<tensor::Member> members(offsets.shape(0));
      for (std::size_t i = 0; i < members.size(); ++i) {
        for (std::size_t j = 0; j < 3; ++j) {
          const std::size_t rank = extents.at(j).shape(1);
          const std::int64_t* const own = extents[j].data() + i * rank;
          members[i].layouts[j] = tensor::Layout::row_major({own, own + rank});
          members[i].offsets[j] = offsets.data()[3 * i + j];
        }
      }
      queues_.lend([&](compute::Queue& queue) {
        batch_.emplace(queues_.device(), queue, expression, tensor::parse_type(type), members);
      });
    });
  }

  void multiply(const Flat& a, const Flat& b, const nb::ndarray<nb::c_contig, nb::device::cpu>& c,
                tensor::Scalar alpha, tensor::Scalar beta) {
    for (const tensor::Type type : {element_type(a), element_type(b), element_type(c)}) {
      if (type != batch_->type()) throw InputError("an array differs in type from the batch");
    }
    const auto size = [](const auto& array) { return static_cast<std::int64_t>(array.size()); };
    run([&](Progress&) {
      const std::lock_guard lock(mutex_);
      queues_.lend([&](compute::Queue& queue) {
        batch_->run(queue, {size(a), size(b), size(c)}, a.data(), b.data(), c.data(), alpha, beta);
      });
    });
  }

 private:
  QueuePool& queues_;
  std::mutex mutex_;
  std::optional<tensor::HostBatch> batch_;
};

}  // namespace

void bind_tensor(nb::module_& module) {
  module.def("contract", contract);
  module.def("parse_expression", parse_expression);
  nb::class_<SharedBatch>(module, "Batch")
      .def(nb::init<QueuePool&, const std::string&, const std::string&,
                    const std::vector<Input<std::int64_t>>&, const Input<std::int64_t>&>(),
           nb::keep_alive<1, 2>())
      .def("run", &SharedBatch::multiply);
}

}  // namespace femto::python
