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

/// Calls Python from a thread that has let go of the GIL, and holds any exception until the work has ended.
class PythonProgress final : public Progress {
 public:
  explicit PythonProgress(const OnProgress& on_progress) : on_progress_(on_progress) {}

  void update(std::string_view task, double fraction_done) override {
    InterruptCheck::poll();
    if (!on_progress_ || (last_update_ && last_update_->seconds() < 0.05)) return;
    last_update_.emplace();
    call([&] { (*on_progress_)(text_of(task), fraction_done); });
  }
  void note(std::string_view text) override {
    call([&] { from_errors("_note")(text_of(text)); });
  }
  void warn(std::string_view text) override {
    call([&] { from_errors("_warn")(text_of(text)); });
  }
  void check_signals() {
    call([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
  }

  void rethrow() const {
    if (raised_) std::rethrow_exception(raised_);
  }

 private:
  void call(const std::function<void()>& python) {
    if (!raised_) {
      const nb::gil_scoped_acquire held;
      try {
        python();
      } catch (const nb::python_error&) {
        raised_ = std::current_exception();
      }
    }
    if (raised_) throw Interrupted();
  }

  const OnProgress& on_progress_;
  std::optional<Stopwatch> last_update_;
  std::exception_ptr raised_;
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
      .def_prop_ro("threads", [](const QueuePool& self) { return self.device().threads().size(); });
  module.def("list_devices", [] {
    nb::list found;
    for (const compute::DeviceStatus& status : compute::list_devices())
      found.append(nb::make_tuple(status.name, status.usable, text_of(status.detail)));
    return found;
  });
}

}  // namespace

void run(const std::function<void(Progress&)>& work, const OnProgress& on_progress) {
  PythonProgress progress(on_progress);
  try {
    const nb::gil_scoped_release released;
    const InterruptCheck check([&] { progress.check_signals(); });
    work(progress);
  } catch (const Error&) {
    progress.rethrow();
    throw;
  }
  progress.rethrow();
}

}  // namespace femto::python

NB_MODULE(_core, module) {
  using namespace femto::python;
  nb::set_leak_warnings(false);  // notebooks and caches rightly hold objects until the end
  nb::register_exception_translator(translate);
  module.attr("version") = std::string(femto::version());
  bind_devices(module);
  bind_tables(module);
  bind_generate(module);
  bind_clue(module);
  bind_hgcal(module);
  bind_pflow(module);
  bind_tpc(module);
  bind_tensor(module);
  bind_cc(module);
}
