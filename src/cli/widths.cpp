#include "femto/generate/widths.hpp"

#include <memory>

#include <fmt/format.h>

#include "commands.hpp"
#include "femto/io/output_file.hpp"
#include "model_flags.hpp"
#include "session.hpp"

namespace femto::cli {
namespace {

struct WidthsFlags {
  std::vector<std::string> particles;
  std::string output;
  ModelFlags model;
};

void report_width(const generate::ParticleWidth& particle, Session& session) {
  session.summary()["widths"][particle.name] = particle.width;
  nlohmann::ordered_json& decays = session.summary()["decays"][particle.name] =
      nlohmann::ordered_json::array();
  session.print_line(
      fmt::format("{} ({:.7g} GeV) has a width of {:.7g} GeV", particle.name, particle.mass, particle.width));
  for (const auto& [products, pdgs, width] : particle.modes) {
    decays.push_back({{"products", products},
                      {"pdgs", pdgs},
                      {"width", width},
                      {"branching_ratio", width / particle.width}});
    session.print_line(
        fmt::format("  {:<12.6g} {:<13.7g} {}", width / particle.width, width, fmt::join(products, " ")));
  }
}

void run(const WidthsFlags& flags, Session& session) {
  generate::Parameters parameters = flags.model.parameters(session.progress());
  std::optional<io::OutputFile> card;
  if (!flags.output.empty()) card.emplace(flags.output);
  std::vector<generate::ParticleWidth> widths;
  session.measure([&](bool /*is_last*/) {
    widths = find_widths(session.device(), parameters, flags.particles, session.progress());
    return Timing{};
  });
  if (card) card->write(parameters.card()), card->commit();
  for (const generate::ParticleWidth& particle : widths) report_width(particle, session);
}

}  // namespace

void add_widths(Command femto) {
  const auto flags = std::make_shared<WidthsFlags>();
  Command command = femto.subcommand("widths", "Work out widths and branching ratios at tree level");
  command.option("particle", flags->particles, "Names or PDG codes, or all", Command::Need::required);
  command.output("-o,--output", flags->output,
                 "Also write the parameter card, with these widths and their decay tables");
  flags->model.add_to(command);
  command.action([flags](Session& session) { run(*flags, session); });
}

}  // namespace femto::cli
