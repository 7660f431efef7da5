#include <cmath>

#include "cli/cc_report.hpp"
#include "cli/commands.hpp"
#include "femto/cc/scan.hpp"

namespace femto::cli {
namespace {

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
    report.give_one({report.measure(solve)[0]}, "");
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
    const std::vector<double> densities = cc::parse_scan(flags->density, "density");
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
    std::vector<CcPoint> points;
    points.reserve(scan.results.size());
    for (std::size_t i = 0; i < scan.results.size(); ++i)
      points.push_back({scan.results[i], {{"density", scan.densities[i]}}});
    if (densities.size() == 1) return report.give_one(points[0], " MeV per particle");
    if (scan.failure) session.summary()["failed_densities"] = scan.failed_densities;
    report.give_scan(points, scan.failure);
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
  flags->add_coupled_scheme_to(command);
  command.shared_action([flags](Session& session) {
    const cc::Solver solver = flags->solver(session);
    CcReport report(*flags, session);
    const cc::Molecule molecule = cc::read_fcidump(flags->file, session.progress());
    const auto solve = [&] { return std::vector{solver.solve(molecule, session.progress())}; };
    report.give_one({report.measure(solve)[0]}, " hartree");
  });
}

}  // namespace

void add_cc(Command femto) {
  Command command = femto.subcommand("cc", "Coupled-cluster energies, radii and spectra");
  add_cc_pairing(command.subcommand("pairing", "The pairing model"));
  add_cc_matter(command.subcommand("matter", "Neutron or symmetric matter with the Minnesota force"));
  add_cc_nucleus(command.subcommand("nucleus", "A closed-shell nucleus, from the files of its forces"));
  add_cc_fcidump(command.subcommand("fcidump", "A closed-shell molecule, from an FCIDUMP file"));
}

}  // namespace femto::cli
