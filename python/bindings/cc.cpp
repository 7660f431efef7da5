#include <algorithm>

#include "bindings/tables.hpp"
#include "femto/cc/solver.hpp"

namespace femto::python {
namespace {

nb::dict history_table(const std::vector<cc::Iteration>& history) {
  OutputTable table;
  auto& number = table.column<std::int64_t>("iteration");
  auto &energy = table.column<double>("energy"), &residual = table.column<double>("residual"),
       &seconds = table.column<double>("seconds");
  for (const cc::Iteration& step : history) {
    number.push_back(std::ssize(number) + 1);
    energy.push_back(step.energy), residual.push_back(step.residual), seconds.push_back(step.seconds);
  }
  return table.release();
}

/// For Python's `NotConverged`.
nb::tuple arguments_of(const cc::NotConverged& error) {
  return nb::make_tuple(error.what(), history_table(error.history));
}

nb::dict levels_table(const std::vector<cc::Level>& levels) {
  OutputTable table;
  for (const cc::Level& level : levels) {
    table.column<double>("omega").push_back(level.omega);
    table.column<double>("e_total").push_back(level.e_total);
    table.column<std::int64_t>("two_j").push_back(level.two_j);
    table.column<std::int64_t>("parity").push_back(level.parity);
    table.column<double>("weight").push_back(level.weight);
    if (!level.cm_quanta) continue;
    table.column<double>("cm_quanta").push_back(*level.cm_quanta);
    table.column<std::int64_t>("spurious").push_back(level.is_spurious());
  }
  return table.release();
}

nb::dict occupations_table(const std::vector<cc::Occupations>& blocks) {
  OutputTable table;
  for (const auto& [of_protons, l, two_j, values] : blocks) {
    for (const double value : values) {
      table.column<std::int64_t>("charge").push_back(of_protons);
      table.column<std::int64_t>("l").push_back(l);
      table.column<std::int64_t>("two_j").push_back(two_j);
      table.column<double>("occupation").push_back(value);
    }
  }
  return table.release();
}

nb::dict fields_of(const cc::Result& result) {
  nb::dict fields;
  fields["e_ref"] = result.e_ref, fields["de_mbpt2"] = result.de_mbpt2, fields["de_cc"] = result.de_cc;
  fields["de_t"] = result.de_t, fields["e_total"] = result.e_total, fields["e_unmixed"] = result.e_unmixed;
  fields["rp_hf"] = result.rp_hf, fields["rp_ccsd"] = result.rp_ccsd;
  fields["filled_protons"] = result.filled_protons, fields["filled_neutrons"] = result.filled_neutrons;
  fields["states"] = result.states, fields["amplitudes"] = result.amplitudes;
  fields["de_lambda_t"] = result.de_lambda_t, fields["e_3n"] = result.e_3n;
  fields["rn_hf"] = result.rn_hf, fields["skin_hf"] = result.skin_hf,
  fields["r_charge_hf"] = result.r_charge_hf;
  fields["rn_ccsd"] = result.rn_ccsd, fields["skin"] = result.skin, fields["r_charge"] = result.r_charge;
  fields["s_p"] = result.s_p, fields["s_n"] = result.s_n;
  fields["levels"] = levels_table(result.levels),
  fields["occupations"] = occupations_table(result.occupations);
  fields["history"] = history_table(result.history);
  return fields;
}

/// The arrays must outlive it. `charges` has a row of eight for each state.
cc::Hamiltonian dense_hamiltonian(const Input<double>& h, const Input<double>& v,
                                  const Input<std::int32_t>& charges, int occupied, double constant) {
  const std::size_t n = h.shape(0);
  cc::Hamiltonian made{.occupied = occupied, .constant = constant, .is_thread_safe = true};
  made.basis.states.resize(n);
  for (std::size_t p = 0; cc::Charge & charge : made.basis.states)
    std::copy_n(charges.data() + charge.size() * p++, charge.size(), charge.begin());
  made.one_body = [n, values = h.data()](int p, int q) { return values[p * n + q]; };
  made.two_body = [n, values = v.data()](int p, int q, int r, int s) {
    return values[((p * n + q) * n + r) * n + s];
  };
  return made;
}

class CcSolver {
 public:
  CcSolver(const QueuePool& queues, const cc::Config& config) : solver_(queues.device(), config) {}

  nb::dict pairing(int levels, int particles, double g, const OnProgress& on_progress) const {
    return solve(
        [&](Progress& progress) { return solver_.solve(cc::Pairing{levels, particles, g}, progress); },
        on_progress);
  }

  nb::tuple matter(const std::string& kind, int particles, const Input<double>& densities,
                   std::optional<int> n2max, std::optional<int> cube, const OnProgress& on_progress) const {
    const cc::Matter matter{
        .kind = cc::parse_matter_kind(kind), .particles = particles, .n2max = n2max, .cube = cube};
    const auto scan = [&](Progress& progress) { return solver_.scan(matter, span_of(densities), progress); };
    const auto found = make<cc::Scan>(scan, on_progress);
    nb::list points;
    for (std::size_t i = 0; i < found.results.size(); ++i)
      points.append(nb::make_tuple(found.densities[i], fields_of(found.results[i])));
    return nb::make_tuple(points, found.failure ? nb::object(arguments_of(*found.failure)) : nb::none());
  }

  nb::dict nucleus(const cc::ForceFiles& files, const cc::Nucleus& wanted,
                   const OnProgress& on_progress) const {
    wanted.validate();
    return solve(
        [&](Progress& progress) {
          return solver_.solve(cc::read_interaction(files, progress), wanted, progress);
        },
        on_progress);
  }

  nb::dict fcidump(const Path& file, const OnProgress& on_progress) const {
    return solve(
        [&](Progress& progress) { return solver_.solve(cc::read_fcidump(file, progress), progress); },
        on_progress);
  }

  nb::dict arrays(const Input<double>& h, const Input<double>& v, const Input<std::int32_t>& charges,
                  int occupied, double constant, const OnProgress& on_progress) const {
    const cc::Hamiltonian hamiltonian = dense_hamiltonian(h, v, charges, occupied, constant);
    return solve([&](Progress& progress) { return solver_.solve(hamiltonian, progress); }, on_progress);
  }

 private:
  static nb::dict solve(const std::function<cc::Result(Progress&)>& work, const OnProgress& on_progress) {
    return fields_of(make<cc::Result>(work, on_progress));
  }

  cc::Solver solver_;
};

void translate_cc(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const cc::NotConverged& error) {
    PyErr_SetObject(nb::module_::import_("femto.cc").attr("NotConverged").ptr(), arguments_of(error).ptr());
  }
}

}  // namespace

void bind_cc(nb::module_& module) {
  nb::register_exception_translator(translate_cc);
  nb::class_<cc::Config>(module, "CcConfig")
      .def("__init__",
           [](cc::Config* self, const std::string& method, const std::string& algorithm,
              const std::string& scheme) {
             new (self) cc::Config{.method = cc::parse_method(method),
                                   .contractions = {.algorithm = tensor::parse_algorithm(algorithm)},
                                   .scheme = cc::parse_scheme(scheme)};
           })
      .def_rw("triples", &cc::Config::triples)
      .def_rw("lambda_triples", &cc::Config::lambda_triples)
      .def_rw("tolerance", &cc::Config::tolerance)
      .def_rw("max_iterations", &cc::Config::max_iterations)
      .def_rw("diis", &cc::Config::diis)
      .def_rw("damping", &cc::Config::damping)
      .def_rw("level_shift", &cc::Config::level_shift)
      .def_rw("checkpoint", &cc::Config::checkpoint)
      .def_rw("checkpoint_seconds", &cc::Config::checkpoint_seconds)
      .def_rw("memory_bytes", &cc::Config::memory_bytes);
  nb::class_<cc::ForceFiles>(module, "CcForces")
      .def(nb::init<Path, Path, std::optional<int>, std::optional<int>, std::optional<double>>());
  nb::class_<cc::Nucleus>(module, "CcNucleus")
      .def("__init__",
           [](cc::Nucleus* self, int z, int n, const std::string& protons, const std::string& neutrons,
              bool radius, std::optional<int> mass, double proton_radius_squared,
              double neutron_radius_squared, double darwin_foldy) {
             new (self)
                 cc::Nucleus{z,        n,      protons,
                             neutrons, radius, {proton_radius_squared, neutron_radius_squared, darwin_foldy},
                             {},       mass};
           })
      .def("add_spectrum", [](cc::Nucleus& self, const std::string& kind, const std::string& nucleon,
                              int levels, const std::string& spins) {
        self.spectrum = cc::parse_spectrum(kind, nucleon);
        self.spectrum->levels = levels, self.spectrum->spins = spins;
      });
  nb::class_<CcSolver>(module, "CcSolver")
      .def(nb::init<const QueuePool&, const cc::Config&>())
      .def("pairing", &CcSolver::pairing)
      .def("matter", &CcSolver::matter)
      .def("nucleus", &CcSolver::nucleus)
      .def("fcidump", &CcSolver::fcidump)
      .def("arrays", &CcSolver::arrays);
}

}  // namespace femto::python
