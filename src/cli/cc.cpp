#include <cmath>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/session.hpp"
#include "femto/cc/solver.hpp"
#include "femto/io/table_writer.hpp"

namespace femto::cli {
namespace {

struct CcFlags {
  cc::Config config;
  std::string method = "ccsd", algorithm = "auto", checkpoint, output;
  std::optional<double> gigabytes;

  void add_to(Command& command) {
    command.output("-o,--output", output, "A table with a row for the result, or for each density");
    command.option("--method", method, "hf, mbpt2, ccd or ccsd (default)");
    command.flag("--triples", config.triples, "Add the (T) correction");
    command.option(
        "--tolerance", config.tolerance,
        "The norm of the last step (default 1e-9; 1e-8 for symmetric and 1e-7 for neutron matter)");
    command.option("--max-iterations", config.max_iterations, "When to give up (default 300)");
    command.option("--diis", config.diis, "The steps that the next is made from (default 8; 0 for none)");
    command.option("--damping", config.damping, "The share of each step that is left out (default 0)");
    command.option("--level-shift", config.level_shift,
                   "Lowers the occupied levels in the steps (default: only where it is needed)");
    command.checkpoint("--checkpoint", checkpoint,
                       "Save the state in this file, and resume from it if it exists");
    command.option("--checkpoint-seconds", config.checkpoint_seconds,
                   "The least time between savings (default: ten times what the last one took)");
    command.option("--memory", gigabytes,
                   "Refuse a job that needs more GB on a rank (default: what there is)");
    command.option("--algorithm", algorithm, "For the contractions: auto (default), direct, ttgt or loops");
  }

  cc::Solver solver(Session& session) const {
    cc::Config chosen = config;
    chosen.method = cc::parse_method(method);
    chosen.contractions.algorithm = tensor::parse_algorithm(algorithm);
    chosen.checkpoint = checkpoint;
    if (gigabytes) chosen.memory_bytes = *gigabytes * 1e9;
    return cc::Solver(session.device(), chosen);
  }
};

struct CcFigure {
  const char *key, *label;
  std::optional<double> value;
  const char* unit = nullptr;  // if it is no energy
};

std::vector<CcFigure> figures_of(const cc::Result& result) {
  std::vector<CcFigure> figures{{"e_unmixed", "before Hartree-Fock", result.e_unmixed},
                                {"e_ref", "reference energy", result.e_ref},
                                {"de_mbpt2", "MBPT2 correction", result.de_mbpt2},
                                {"de_cc", "coupled-cluster correction", result.de_cc},
                                {"de_t", "(T) correction", result.de_t},
                                {"e_total", "total energy", result.e_total},
                                {"rp_hf", "point-proton radius, HF", result.rp_hf, " fm"},
                                {"rp_ccsd", "point-proton radius, CCSD", result.rp_ccsd, " fm"}};
  std::erase_if(figures, [](const CcFigure& figure) { return !figure.value; });
  return figures;
}

void summarise_cc(const cc::Result& result, nlohmann::ordered_json& summary) {
  for (const CcFigure& figure : figures_of(result)) summary[figure.key] = *figure.value;
  summary["iterations"] = result.history.size();
  summary["states"] = result.states;
  summary["amplitudes"] = result.amplitudes;
  summary["estimated_bytes"] = static_cast<std::int64_t>(result.estimated_bytes);
}

// Runs a job, and gives its results as text, as a summary and as a table.
class CcReport {
 public:
  CcReport(const CcFlags& flags, Session& session) : flags_(flags), session_(session) {
    if (session.is_first_rank()) table_ = io::TableWriter::if_named(flags.output);
  }

  std::vector<cc::Result> measure(const std::function<std::vector<cc::Result>()>& solve) {
    std::vector<cc::Result> results;
    session_.measure([&](bool is_last) {
      if (!is_last && !flags_.checkpoint.empty())
        throw InputError("--repeat cannot go with --checkpoint: the later runs would only resume the first");
      results = solve();
      Timing timing;
      for (const cc::Result& result : results) {
        for (const auto& [stage, seconds] : result.stages.entries()) {
          if (stage == "checkpoint") {
            timing.io_seconds += seconds;
          } else {
            timing.stages.add(stage, seconds);
          }
        }
      }
      return timing;
    });
    session_.summary()["peak_bytes"] = peak_memory();
    return results;
  }

  void print(const std::string& line) { session_.print_line(line); }

  void give_one(const cc::Result& result, const char* unit, const std::vector<double>& density = {}) {
    write(columns_of({result}, density));
    summarise_cc(result, session_.summary());
    for (const CcFigure& figure : figures_of(result))
      print(fmt::format("{:27}{:18.10f}{}", figure.label, *figure.value,
                        figure.unit != nullptr ? figure.unit : unit));
  }

  void give_scan(const cc::Scan& scan) {
    const Columns columns = columns_of(scan.results, scan.densities);
    write(columns);
    std::string text;
    for (const auto& [name, values] : columns) text += (text.empty() ? "" : ",") + name;
    for (std::size_t i = 0; i < scan.results.size(); ++i) {
      nlohmann::ordered_json point{{"density", scan.densities[i]}};
      summarise_cc(scan.results[i], point);
      session_.summary()["scan"].push_back(point);
      text += fmt::format("\n{}", scan.densities[i]);
      for (const auto& [name, values] : std::span(columns).subspan(1))
        text += fmt::format(",{:.10f}", values[i]);
    }
    print(text);
    if (!scan.failure) return;
    session_.summary()["failed_densities"] = scan.failed_densities;
    session_.finish();
    session_.device().ranks().all_gather("");  // no rank may end the job before the first has written
    throw cc::NotConverged(*scan.failure);
  }

 private:
  using Columns = std::vector<std::pair<std::string, std::vector<double>>>;

  // Any densities, and then the figures that every result has.
  static Columns columns_of(const std::vector<cc::Result>& results, const std::vector<double>& densities) {
    Columns columns{{"density", densities}};
    for (const cc::Result& result : results) {
      for (const CcFigure& figure : figures_of(result)) {
        const auto known = std::ranges::find(columns, figure.key, &Columns::value_type::first);
        (known == columns.end() ? columns.emplace_back(figure.key, 0) : *known)
            .second.push_back(*figure.value);
      }
    }
    std::erase_if(columns, [&](const auto& column) { return column.second.size() != results.size(); });
    return columns;
  }

  void write(const Columns& columns) {
    if (!table_) return;
    std::vector<io::Column> views;
    for (const auto& [name, values] : columns) views.emplace_back(name, values);
    table_->write(views);
    table_->commit();
  }

  const CcFlags& flags_;
  Session& session_;
  std::unique_ptr<io::TableWriter> table_;
};

void add_cc_pairing(Command command) {
  struct Flags : CcFlags {
    cc::Pairing model;
  };
  const auto flags = std::make_shared<Flags>();
  command.option("--levels", flags->model.levels, "Doubly degenerate levels", Command::Need::required);
  command.option("--particles", flags->model.particles, "An even number", Command::Need::required);
  command.option("--g", flags->model.g, "The strength, in level spacings", Command::Need::required);
  flags->add_to(command);
  command.shared_action([flags](Session& session) {
    const cc::Solver solver = flags->solver(session);
    const auto solve = [&] { return std::vector{solver.solve(flags->model, session.progress())}; };
    CcReport report(*flags, session);
    report.give_one(report.measure(solve)[0], "");
  });
}

void add_cc_matter(Command command) {
  struct Flags : CcFlags {
    cc::Matter matter;
    std::string kind = "neutron", density;
    std::optional<std::int64_t> n2max, cube;
  };
  const auto flags = std::make_shared<Flags>();
  command.option("--kind", flags->kind, "neutron (default) or symmetric");
  command.option("--particles", flags->matter.particles, "14, 38, 54, 66, 114...; twice that if symmetric",
                 Command::Need::required);
  command.list_option("--density", flags->density,
                      "In fm^-3: a number, a list (0.04,0.08) or a range (0.02:0.2:0.02)",
                      Command::Need::required);
  command.option("--n2max", flags->n2max, "The basis has the momenta 2 pi n / L with n.n up to this");
  command.option("--cube", flags->cube, "Instead, those with each component of n up to this");
  flags->add_to(command);
  command.shared_action([flags](Session& session) {
    const auto narrow = [](std::int64_t size) {
      return static_cast<int>(std::clamp<std::int64_t>(size, -1, INT32_MAX));
    };
    cc::Matter matter = flags->matter;
    matter.kind = cc::parse_matter_kind(flags->kind);
    if (flags->n2max) matter.n2max = narrow(*flags->n2max);
    if (flags->cube) matter.cube = narrow(*flags->cube);
    const std::vector<double> densities = cc::parse_densities(flags->density);
    // The ladder term, whose cost goes with the squares of the particles and of the momenta.
    const double momenta =
        matter.cube ? std::pow(2.0 * *matter.cube + 1, 3) : 4.2 * std::pow(matter.n2max.value_or(0), 1.5);
    constexpr double seconds_for_each_term = 5e-10;
    session.expect_work(seconds_for_each_term * std::pow(matter.particles * momenta, 2) *
                        static_cast<double>(densities.size()));
    const cc::Solver solver = flags->solver(session);
    CcReport report(*flags, session);
    cc::Scan scan;
    report.measure([&] { return (scan = solver.scan(matter, densities, session.progress())).results; });
    if (scan.failure && scan.results.empty()) throw cc::NotConverged(*scan.failure);
    densities.size() > 1 ? report.give_scan(scan)
                         : report.give_one(scan.results[0], " MeV per particle", densities);
  });
}

void add_cc_nucleus(Command command) {
  struct Flags : CcFlags {
    std::string file;
    cc::Nucleus nucleus;
  };
  const auto flags = std::make_shared<Flags>();
  command.option("file", flags->file, "An interaction in KSHELL's .snt format", Command::Need::required);
  command.option("--z", flags->nucleus.z, "Protons, the core's included", Command::Need::required);
  command.option("--n", flags->nucleus.n, "Neutrons, the core's included", Command::Need::required);
  command.list_option("--protons", flags->nucleus.protons,
                      "Their filled orbits, as \"0s1 0p3\" (default: the lowest)");
  command.list_option("--neutrons", flags->nucleus.neutrons, "The same for the neutrons");
  command.flag("--radius", flags->nucleus.radius, "Also give the point-proton radius");
  flags->add_to(command);
  command.shared_action([flags](Session& session) {
    const cc::Solver solver = flags->solver(session);
    CcReport report(*flags, session);
    const cc::Interaction interaction = cc::read_snt(flags->file);
    const cc::Result result = report.measure(
        [&] { return std::vector{solver.solve(interaction, flags->nucleus, session.progress())}; })[0];
    for (const auto& [species, orbits] :
         {std::pair("protons", result.filled_protons), {"neutrons", result.filled_neutrons}}) {
      session.summary()[fmt::format("filled_{}", species)] = orbits;
      report.print(fmt::format("{} fill {}", species, orbits.empty() ? "no orbit" : orbits));
    }
    report.give_one(result, " MeV");
  });
}

void add_cc_fcidump(Command command) {
  struct Flags : CcFlags {
    std::string file;
  };
  const auto flags = std::make_shared<Flags>();
  command.option("file", flags->file, "Integrals of restricted Hartree-Fock orbitals",
                 Command::Need::required);
  flags->add_to(command);
  command.shared_action([flags](Session& session) {
    const cc::Solver solver = flags->solver(session);
    CcReport report(*flags, session);
    const cc::Hamiltonian hamiltonian = cc::read_fcidump(flags->file, session.progress());
    const auto solve = [&] { return std::vector{solver.solve(hamiltonian, session.progress())}; };
    report.give_one(report.measure(solve)[0], " hartree");
  });
}

}  // namespace

void add_cc(Command femto) {
  Command command = femto.subcommand("cc", "Coupled-cluster energies and radii");
  add_cc_pairing(command.subcommand("pairing", "The pairing model"));
  add_cc_matter(command.subcommand("matter", "Neutron or symmetric matter with the Minnesota force"));
  add_cc_nucleus(command.subcommand("nucleus", "A closed-shell nucleus, from an interaction file"));
  add_cc_fcidump(command.subcommand("fcidump", "A closed-shell molecule, from an FCIDUMP file"));
}

}  // namespace femto::cli
