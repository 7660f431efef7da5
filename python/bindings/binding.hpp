#pragma once

// The compiled module only moves arrays and calls the library. Defaults, conversions and documentation are in
// the Python files; femto/_core.pyi lists what is bound here.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "femto/compute/queue_pool.hpp"
#include "femto/core/progress.hpp"

namespace femto::python {

namespace nb = nanobind;
using compute::QueuePool;
using Path = std::filesystem::path;

using OnProgress = std::optional<nb::object>;

/// Calls Python code, in which the thread may be ended: see `parks_at_exit`.
nb::object call_python(nb::handle function, const nb::tuple& arguments);

/// Runs `work` without the GIL. Ctrl-C stops it, as does an exception from `on_progress(task, fraction)`.
void run(const std::function<void(Progress&)>& work, const OnProgress& on_progress = {});

/// For such work: runs `python` with the GIL. What that raises stops the work.
void with_gil(Progress& progress, const std::function<void()>& python);

/// `run` for work that makes an object.
template <class T, class Work>
T make(const Work& work, const OnProgress& on_progress = {}) {
  std::optional<T> result;
  run([&](Progress& progress) { result.emplace(work(progress)); }, on_progress);
  return *std::move(result);
}

template <class T>
using Input = nb::ndarray<const T, nb::c_contig, nb::device::cpu>;
template <class T>
using Output = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <class Array>
auto span_of(const Array& array) {
  return std::span(array.data(), array.size());
}

void bind_device_arrays(nb::module_& module);
void bind_tables(nb::module_& module);
void bind_generate(nb::module_& module);
void bind_clue(nb::module_& module);
void bind_hgcal(nb::module_& module);
void bind_pflow(nb::module_& module);
void bind_tpc(nb::module_& module);
void bind_tensor(nb::module_& module);
void bind_block_tensor(nb::module_& module);
void bind_cc(nb::module_& module);

}  // namespace femto::python
