#include "femto/generate/config.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "femto/generate/cards/commands.hpp"
#include "femto/generate/process/process.hpp"

namespace femto::generate {

void GeneratorConfig::set(std::string_view name, std::string_view value, Progress& progress) {
  const Parameters before = parameters;
  if (!parameters.set(name, value)) return set_run_setting(run, name, value, progress);
  // The W's mass follows from the Z's and the couplings, which may be set in any order.
  const Parameters::Entry entry = *Parameters::entry_named(name);
  const bool moves_w = (entry.block == Parameters::Block::inputs && entry.code < 3) ||
                       entry == Parameters::Entry{Parameters::Block::mass, 23};
  if (parameters.masses == before.masses && parameters.inverse_alpha == before.inverse_alpha &&
      parameters.fermi_constant == before.fermi_constant)
    return;
  for (const int pdg : {entry.block == Parameters::Block::mass ? entry.code : 0, moves_w ? 24 : 0}) {
    if (parameters.width(pdg) > 0 && !parameters.stated.contains({Parameters::Block::width, pdg}))
      parameters.automatic_widths.insert(pdg);
  }
}

void GeneratorConfig::use_model(const std::string& name, const std::filesystem::path& restriction_card) {
  parameters.restrict_to(name, restriction_card);
  Model model = standard_model({});
  for (const std::string& entry : processes) define_if_label(entry, model);
  const bool has_five_flavours = parameters.massless.contains(5);
  for (const std::string label : {"p", "j"}) {
    if ((std::ranges::count(model.labels[label], *model.find("b")) > 0) != has_five_flavours)
      processes.push_back(fmt::format("define {0} = {0}{1} b b~", label, has_five_flavours ? "" : " /"));
  }
}

void GeneratorConfig::read_process_card(const std::filesystem::path& file, Progress& progress) {
  run_commands({file}, *this, progress);
}

}  // namespace femto::generate
