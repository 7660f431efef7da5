#include <atomic>

#include <pthread.h>
#include <unistd.h>

#include "bindings/binding.hpp"
#include "femto/core/interrupt.hpp"
#include "femto/core/timing.hpp"
#include "femto/core/version.hpp"

namespace femto::python {
namespace {

// A message may quote a file that is not UTF-8.
nb::object text_of(std::string_view text) {
  return nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
}

nb::object from_errors(const char* name) { return nb::module_::import_("femto.errors").attr(name); }

/// An exiting Python before 3.14 ends each daemon thread that asks for the GIL by unwinding its stack, which
/// aborts the process at the first `noexcept`. Such a thread sleeps here instead, until the process is gone.
[[gnu::noinline]] void parks_at_exit(const std::function<void()>& python) {
  struct Guard {
    bool has_returned = false;
    ~Guard() {
      while (!has_returned) pause();
    }
  } guard;
  python();
  guard.has_returned = true;
}

std::atomic<bool> is_exiting = false;
std::atomic<int> working_threads = 0;

/// Daemon threads must have left the library before its static objects go. One that waits for a pipe cannot.
void stop_working_threads() {
  is_exiting = true;
  for (const Stopwatch watch; working_threads > 0 && watch.seconds() < 10;) usleep(1000);
}

class ReleasedGil {
 public:
  ReleasedGil() { release(); }
  ~ReleasedGil() { take(); }
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  /// Runs `python` with the GIL, and returns what it throws.
  std::exception_ptr hold_for(const std::function<void()>& python) {
    std::exception_ptr raised;
    take();
    try {
      python();
    } catch (const std::exception&) {
      raised = std::current_exception();
    }
    release();
    return raised;
  }

 private:
  void release() {
    ++working_threads;
    state_ = PyEval_SaveThread();
  }
  void take() {
    --working_threads;
    parks_at_exit([this] { PyEval_RestoreThread(state_); });
  }

  PyThreadState* state_ = nullptr;
};

/// Lets go of the GIL while it lives, and holds any exception of Python's in `raised`.
class PythonProgress final : public Progress {
 public:
  PythonProgress(const OnProgress& on_progress, std::exception_ptr& raised)
      : on_progress_(on_progress), raised_(raised) {}

  void update(std::string_view task, double fraction_done) override {
    InterruptCheck::poll();
    if (!on_progress_ || (last_update_ && last_update_->seconds() < 0.05)) return;
    last_update_.emplace();
    call([&] { call_python(*on_progress_, nb::make_tuple(text_of(task), fraction_done)); });
  }
  void note(std::string_view text) override {
    call([&] { call_python(from_errors("_note"), nb::make_tuple(text_of(text))); });
  }
  void warn(std::string_view text) override {
    call([&] { call_python(from_errors("_warn"), nb::make_tuple(text_of(text))); });
  }
  void check_signals() {
    if (is_exiting) throw Interrupted();
    if (gettid() != getpid()) return;  // Python handles them only on the main thread
    call([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }
  void call(const std::function<void()>& python) {
    if (!raised_) raised_ = gil_.hold_for(python);
    if (raised_) throw Interrupted();
  }

 private:
  const OnProgress& on_progress_;
  std::optional<Stopwatch> last_update_;
  std::exception_ptr& raised_;
  ReleasedGil gil_;
};

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  const auto raise = [](const char* type, const Error& error) {
    PyErr_SetObject(from_errors(type).ptr(), text_of(error.what()).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const RowError& error) {
    PyErr_SetObject(from_errors("RowError").ptr(), nb::make_tuple(error.row(), text_of(error.cause())).ptr());
  } catch (const InputError& error) {
    raise("InputError", error);
  } catch (const OutOfMemory& error) {
    raise("OutOfMemory", error);
  } catch (const Error& error) {
    raise("Error", error);
  }
}

void bind_devices(nb::module_& module) {
  nb::class_<QueuePool>(module, "Device")
      .def("__init__",
           [](QueuePool* self, const std::string& name, int threads) {
             new (self)
                 QueuePool(make<Device>([&](Progress&) { return Device(name, {.threads = threads}); }));
           })
      .def_prop_ro("name", [](const QueuePool& self) { return self.device().name(); })
      .def_prop_ro("description", [](const QueuePool& self) { return self.device().info().description; })
      .def_prop_ro("native_index", [](const QueuePool& self) { return self.device().info().native_index; })
      .def("release_memory",
           [](const QueuePool& self) { run([&](Progress&) { self.device().release_memory(); }); })
      .def_prop_ro("threads", [](const QueuePool& self) { return self.device().threads().size(); });
  module.def("list_devices", [] {
    nb::list found;
    for (const compute::DeviceStatus& status : compute::list_devices())
      found.append(nb::make_tuple(status.name, status.usable, text_of(status.detail)));
    return found;
  });
}

}  // namespace

nb::object call_python(nb::handle function, const nb::tuple& arguments) {
  PyObject* result = nullptr;
  parks_at_exit([&] { result = PyObject_Call(function.ptr(), arguments.ptr(), nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

void with_gil(Progress& progress, const std::function<void()>& python) {
  dynamic_cast<PythonProgress&>(progress).call(python);
}

void run(const std::function<void(Progress&)>& work, const OnProgress& on_progress) {
  if (on_progress && PyCallable_Check(on_progress->ptr()) == 0)
    throw nb::type_error("progress must be None or a function of (task, fraction), such as print");
  std::exception_ptr raised;
  try {
    PythonProgress progress(on_progress, raised);
    const InterruptCheck check([&] { progress.check_signals(); });
    work(progress);
  } catch (const Error&) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
}

}  // namespace femto::python

NB_MODULE(_core, module) {
  using namespace femto::python;
  nb::set_leak_warnings(false);  // notebooks and caches rightly hold objects until the end
  Py_AtExit(stop_working_threads);
  pthread_atfork(nullptr, nullptr, [] { working_threads = 0; });
  nb::register_exception_translator(translate);
  module.attr("version") = std::string(femto::version());
  bind_devices(module);
  bind_device_arrays(module);
  bind_tables(module);
  bind_generate(module);
  bind_clue(module);
  bind_hgcal(module);
  bind_pflow(module);
  bind_tpc(module);
  bind_tensor(module);
  bind_block_tensor(module);
  bind_cc(module);
}
