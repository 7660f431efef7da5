#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/cards/commands.hpp"
#include "femto/generate/process/process.hpp"

namespace femto::generate {
namespace {

// How MadSpin looks for its maximum weights and where it keeps its files, none of which femto needs.
constexpr std::string_view tuning_options =
    "max_weight curr_dir nevents_for_max_weight nevents_for_max_weigth max_weight_ps_point nb_sigma ms_dir "
    "max_running_process use_old_dir seed input_format frame_id identical_particle_in_prod_and_decay "
    "auto_update automatic_html_opening run_mode nb_core";

void set_madspin_option(DecayConfig& config, const std::string& name, const std::string& value) {
  using enum DecayConfig::Mode;
  if (name == "spinmode") {
    if (!is_one_of(value, "madspin full onshell none"))
      throw InputError("spinmode is madspin, full, onshell or none, not " + quote(value));
    config.mode = value == "none" ? isotropic : value == "onshell" ? on_shell : full;
  } else if (name == "bw_cut") {
    const double widths = parse_number(value).value_or(0);
    if (widths != -1 && !(widths > 0))
      throw InputError("BW_cut needs a positive number, not " + quote(value));
    config.breit_wigner_cut = widths;
  } else if (is_one_of(name, "onlyhelicity fixed_order") && parse_boolean(value) == false) {
    return;
  } else if (!is_one_of(name, tuning_options)) {
    throw InputError(fmt::format("femto cannot honour MadSpin's option {} = {}", quote(name), quote(value)));
  }
}

}  // namespace

void GeneratorConfig::read_madspin_card(const std::filesystem::path& file, Progress& /*progress*/) {
  Model model = parameters.spectrum();
  for (const std::string& entry : processes) define_if_label(entry, model);
  madspin.decays.clear();
  bool has_decay = false, launched = false;
  for_each_command(file, [&](std::string_view line) {
    const std::vector<std::string_view> words = split(line), assignment = split(line, " \t=");
    const std::string command = to_lower(words[0]), rest = joined(Words(words).subspan(1));
    if (command == "define") {
      define_label(rest, model);
      madspin.decays.push_back("define " + rest);
    } else if (command == "decay") {
      has_decay = true;
      if (launched)
        throw InputError("a decay after launch asks for a second run; give each run its own card");
      madspin.decays.push_back(parse_decay(rest, model).text);
    } else if (command == "set") {
      if (assignment.size() < 2) throw InputError("expected 'set name value'");
      set_madspin_option(madspin, to_lower(assignment[1]), to_lower(joined(Words(assignment).subspan(2))));
    } else if (command == "launch") {
      launched = true;
    } else if (!is_one_of(command, "save done exit quit")) {
      throw InputError("unknown command " + quote(words[0]) +
                       suggest(command, {"define", "decay", "set", "launch"}));
    }
  });
  if (!has_decay) throw InputError(file.string() + " holds no decay");
}

}  // namespace femto::generate
