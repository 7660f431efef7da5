#include "femto/generate/amplitude.hpp"

#include <cmath>
#include <memory>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/model_flags.hpp"
#include "cli/session.hpp"
#include "femto/compute/algorithms.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/output_file.hpp"

namespace femto::cli {
namespace {

using generate::Amplitude;

struct AmplitudeFlags {
  std::string process;
  std::string momenta;
  std::optional<std::int64_t> rambo;
  double energy = 1500;
  std::int64_t seed = 1;
  std::string output;
  ModelFlags model;
};

void evaluate_file(const AmplitudeFlags& flags, const Amplitude& amplitude, Session& session) {
  const generate::MomentaFile file(flags.momenta, amplitude.particles());
  std::optional<io::OutputFile> output;
  if (!flags.output.empty()) output.emplace(flags.output);
  std::vector<double> squared;
  session.measure([&](bool /*is_last*/) {
    const Stopwatch watch;
    squared = amplitude(file.points, session.progress());
    Timing timing;
    timing.stages.add("amplitudes", watch.seconds());
    return timing;
  });

  std::string text;
  for (std::size_t i = 0; i < squared.size(); ++i) {
    if (!std::isfinite(squared[i]))
      throw InputError(flags.momenta, file.lines[i],
                       "the amplitude is singular here: a propagator is on its pole");
    text += fmt::format("{:.16e}\n", squared[i]);
  }
  if (output) {
    output->write(text);
    output->commit();
  } else {
    session.print(text);
    session.summary()["values"] = squared;
  }
  session.summary()["events"] = squared.size();
  session.summary()["events_per_second"] = static_cast<double>(squared.size()) / session.compute_seconds();
}

void evaluate_random(const AmplitudeFlags& flags, const Amplitude& amplitude, Session& session) {
  if (*flags.rambo < 1) throw InputError("--rambo needs at least one point");
  if (!flags.output.empty()) throw InputError("--rambo only measures speed; -o goes with --momenta");
  const auto points = static_cast<std::size_t>(*flags.rambo);
  compute::Queue queue = session.device().queue();
  std::vector<double> seconds;
  double total = 0;
  session.measure([&](bool /*is_last*/) {
    Timing timing;
    total = 0;
    for (std::size_t first = 0; first < points; first += amplitude.points_per_batch()) {
      session.progress().update("amplitudes", static_cast<double>(first) / static_cast<double>(points));
      Stopwatch watch;
      const auto momenta = amplitude.random_points(queue, flags.energy, flags.seed, first,
                                                   std::min(amplitude.points_per_batch(), points - first));
      queue.wait();
      timing.stages.add("momenta", watch.lap());
      const auto squared = queue.allocate<double>(momenta.rows());
      amplitude(queue, momenta, squared);
      total += compute::sum(queue, squared);
      timing.stages.add("amplitudes", watch.lap());
    }
    seconds.push_back(timing.stages.entries().back().second);
    return timing;
  });
  std::ranges::sort(seconds);
  const double rate = static_cast<double>(points) / seconds[(seconds.size() - 1) / 2];
  const double mean = total / static_cast<double>(points);
  session.print(fmt::format("{:.4g} matrix elements per second on {}; their mean is {:.10g}\n", rate,
                            session.device().name(), mean));
  session.summary().update({{"events", points}, {"events_per_second", rate}, {"mean", mean}});
}

void run(const AmplitudeFlags& flags, Session& session) {
  if (flags.momenta.empty() != flags.rambo.has_value())
    throw InputError("give either --momenta FILE or --rambo N");
  const generate::AmplitudeConfig config{flags.process, flags.model.parameters(session.progress()),
                                         flags.model.precision()};
  constexpr double seconds_for_each_point = 1e-6;  // of a process with five particles
  session.expect_work(seconds_for_each_point * static_cast<double>(flags.rambo.value_or(0)));
  const Amplitude amplitude(session.device(), config, session.progress());
  session.summary().update(
      {{"process", flags.process}, {"diagrams", static_cast<std::int64_t>(amplitude.diagram_count())}});
  (flags.rambo ? evaluate_random : evaluate_file)(flags, amplitude, session);
}

}  // namespace

void add_amplitude(Command femto) {
  const auto flags = std::make_shared<AmplitudeFlags>();
  Command command = femto.subcommand("amplitude", "Evaluate |M|^2 of a tree-level process");
  command.option("process", flags->process, "Such as \"g g > t t~ g\"", Command::Need::required);
  command.option("--momenta", flags->momenta,
                 "A file with a line for each point: E px py pz of each particle in turn");
  command.option("--rambo", flags->rambo, "Time this many random points");
  command.option("--energy", flags->energy,
                 "The collision energy of the random points in GeV (default 1500)");
  command.option("--seed", flags->seed, "The seed of the random points");
  command.output("-o,--output", flags->output, "Write the values here and not to standard output");
  flags->model.add_to(command);
  command.action([flags](Session& session) { run(*flags, session); });
}

}  // namespace femto::cli
