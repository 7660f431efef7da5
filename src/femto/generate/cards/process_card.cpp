// MadGraph's commands: those that define a process, and the answers that follow `launch`.

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/generate/cards/commands.hpp"
#include "femto/generate/process/process.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

// MadGraph's own options, which change no physics.
constexpr std::string_view program_options =
    "group_subprocesses loop_optimized_output loop_color_flows low_mem_multicore_nlo_generation "
    "max_npoint_for_channel max_t_for_channel nlo_mixed_expansion include_lepton_initiated_processes "
    "auto_update automatic_html_opening run_mode nb_core stdout_level auto_convert_model lhapdf "
    "fortran_compiler cpp_compiler notification_center acknowledged_v3.1_syntax cluster_type cluster_queue "
    "cluster_size timeout crash_on_error output_dependencies pythia8_card py8_card delphes_card";

class ProcessCard {
 public:
  ProcessCard(const CommandFile& file, GeneratorConfig& config, Progress& progress)
      : file_(file),
        config_(config),
        progress_(progress),
        before_import_(config.parameters),
        launches_(file.follows_launch ? 1 : 0) {
    for (const std::string& entry : config.processes) define_if_label(entry, model_);
  }

  void run(std::string_view line) {
    if (ended_) return;
    const std::vector<std::string_view> all = split(line);
    const std::string command = to_lower(all[0]);
    const Words rest = Words(all).subspan(1);
    const std::string second = rest.empty() ? "" : to_lower(rest[0]);
    if ((command == "import" || command == "add") && rest.size() >= 2 && second.starts_with("model")) {
      import_model(std::string(rest[1]));
    } else if (command == "import" && rest.size() == 1) {
      import_model(std::string(rest[0]));
    } else if (command == "define") {
      define(joined(rest));
    } else if (command == "generate" || (command == "add" && second == "process")) {
      add_process(joined(rest.subspan(command == "add" ? 1 : 0)), command == "generate");
    } else if (command == "set") {
      set(split(line.substr(line.find(all[0]) + all[0].size()), " \t="));
    } else if (command == "launch") {
      if (++launches_ > 1)
        throw InputError("a second launch asks for a second run; give each run its own card");
    } else if (command == "compute_widths") {
      compute_widths(rest);
    } else if (command == "output") {
      has_output_ = true;
    } else if (line.find('=') != std::string_view::npos) {
      set_switch(split(line, " \t="));
    } else if (command == "exit" || command == "quit") {
      ended_ = true;
    } else if (command == "print_results" || (launches_ > 0 && is_one_of(command, "1 2 3"))) {
      ignored_.push_back(parse_integer(command) ? "the menu's choice " + command : command);
    } else if (command.ends_with(".dat") || (launches_ > 0 && exists_beside(all[0]))) {
      read_other_card(file_.path.parent_path() / all[0]);
    } else if (!is_one_of(command, "done 0 display open history save update")) {
      throw InputError("unknown command " + quote(all[0]) +
                       suggest(command, {"import", "define", "generate", "add", "output", "launch", "set"}));
    }
  }

  void finish() const {
    if (wants_madspin_ && !file_.has_madspin_card && config_.madspin.decays.empty())
      throw InputError(file_.path.string() + " turns MadSpin on, but no MadSpin card is given");
    if (!ignored_.empty())
      progress_.note(fmt::format("these have no effect in femto: {}", fmt::join(ignored_, ", ")));
  }

 private:
  bool exists_beside(std::string_view name) const {
    std::error_code ignored;
    return std::filesystem::is_regular_file(file_.path.parent_path() / name, ignored);
  }

  // Names that a refused model would have brought are no further obstacles.
  bool lacks_model() const { return config_.parameters.model.empty(); }

  void define(const std::string& definition) {
    if (lacks_model()) return;
    define_label(definition, model_);
    config_.processes.push_back("define " + definition);
  }

  void add_process(const std::string& text, bool is_first) {
    if (is_first && has_output_)
      throw InputError("a second process is generated after an output; give each its own card");
    if (is_first)
      std::erase_if(config_.processes,
                    [](const std::string& entry) { return !entry.starts_with("define "); });
    if (!lacks_model() || text.find('[') != std::string::npos)
      config_.processes.push_back(parse_process(text, model_).text);
  }

  void import_model(const std::string& name) {
    if (file_.keeps_model) return;
    std::filesystem::path restriction;
    if (name.find('-') != std::string::npos) {
      const std::string ending = "restrict_" + name.substr(name.find('-') + 1) + ".dat";
      for (const std::string& candidate : {ending, file_.prefix.filename().string() + "_" + ending}) {
        if (exists_beside(candidate)) restriction = file_.path.parent_path() / candidate;
      }
    }
    config_.parameters = before_import_;
    config_.parameters.model.clear();
    const std::size_t entries = config_.processes.size();
    config_.use_model(name, restriction);
    for (const std::string& entry : std::span(config_.processes).subspan(entries))
      define_if_label(entry, model_);
  }

  void compute_widths(Words particles) {
    for (const std::string_view word : lacks_model() ? Words{} : particles) {
      if (word.starts_with("--")) continue;
      const auto particle = model_.find(to_lower(word));
      set_entry(Parameters::Block::width, particle ? std::to_string(model_[*particle].pdg) : word, "auto");
    }
  }

  void set_entry(Parameters::Block block, std::string_view code, std::string_view value) {
    if (block == Parameters::Block::width && to_lower(code) == "all") {
      for (const char* name : {"wt", "wz", "ww", "wh"}) set_entry(block, name, value);
      return;
    }
    const auto number = parse_integer(code);
    std::optional<Parameters::Entry> entry = Parameters::entry_named(code);
    if (!entry && (!number || std::abs(*number) > 1'000'000'000))
      throw InputError(quote(code) + " is neither a whole number nor a parameter's name");
    if (!entry) entry = {block, static_cast<int>(std::abs(*number))};

    // In MadGraph a fermion's mass and its Yukawa coupling are two parameters.
    Parameters& parameters = config_.parameters;
    if (entry->block == Parameters::Block::mass && entry->code < 20 && parameters.mass(entry->code) > 0)
      parameters.yukawa_masses.try_emplace(entry->code, parameters.mass(entry->code));
    if (*entry == *Parameters::entry_named("mw"))
      progress_.note(
          "the W mass is derived from mz, gf and aewm1, so setting it has no effect, as in MadGraph");
    try {
      parameters.set_entry(*entry, value, progress_);
    } catch (const InputError& error) {
      throw InputError(to_lower(code) + ": " + error.what());
    }
  }

  void set(Words words) {
    const std::string card = words.empty() ? "" : to_lower(words[0]);
    if (is_one_of(card, "run_card param_card")) words = words.subspan(1);
    if (!words.empty() && to_lower(words[0]) == "no_parton_cut") return config_.run.remove_cuts();
    if (words.size() < 2) throw InputError("expected 'set name value'");
    const std::string name = to_lower(words[0]);
    const std::string value = joined(words.subspan(1));
    const Parameters::Block block = Parameters::block_named(name);
    if (lacks_model() && card != "run_card") return;
    if (block != Parameters::Block::other && words.size() == 3) {
      set_entry(block, words[1], words[2]);
    } else if (Parameters::entry_named(name)) {
      set_entry(block, name, value);
    } else if (card == "param_card") {
      throw InputError("the Standard Model has no block or parameter " + quote(name) +
                       suggest(name, Parameters::names()));
    } else if (is_one_of(name, "ignore_six_quark_processes gauge default_unset_couplings")) {
      const bool is_default = name == "default_unset_couplings"
                                  ? value == "99"
                                  : parse_boolean(value) == false || value == "unitary";
      if (!is_default)
        throw InputError(
            fmt::format("femto cannot honour {} = {}, and it would change the physics", name, quote(value)));
    } else if (is_one_of(name, program_options)) {
      ignored_.push_back(name);
    } else {
      set_run_setting(config_.run, name, value, progress_);
    }
  }

  // The answers to `launch`, such as shower=OFF.
  void set_switch(Words words) {
    if (words.size() != 2 || !is_one_of(to_lower(words[0]), "shower detector analysis madspin reweight"))
      throw InputError("expected a command, not " + quote(joined(words)));
    const std::string name = to_lower(words[0]), value = to_lower(words[1]);
    if (value == "off") return;
    if (name == "reweight") throw InputError("femto cannot honour reweight, and it would change the physics");
    if (name != "madspin") return ignored_.push_back(name);
    wants_madspin_ = true;
    if (value == "none") config_.madspin.mode = DecayConfig::Mode::isotropic;
    if (value == "onshell") config_.madspin.mode = DecayConfig::Mode::on_shell;
  }

  // MadGraph tells a card's kind by its contents.
  void read_other_card(const std::filesystem::path& file) {
    const std::string text = to_lower(io::TextFile::read(file).text());
    if (text.find("block mass") != std::string::npos) return config_.parameters.read_card(file, progress_);
    for (const std::string_view line : split(text, "\n")) {
      if (trim(line).starts_with("decay ")) return config_.read_madspin_card(file, progress_);
    }
    config_.run.read(file, progress_);
  }

  const CommandFile& file_;
  GeneratorConfig& config_;
  Progress& progress_;
  Model model_ = standard_model({});  // only its names are needed
  Parameters before_import_;
  int launches_;
  bool has_output_ = false, ended_ = false, wants_madspin_ = false;
  std::vector<std::string> ignored_;
};

}  // namespace

void run_commands(const CommandFile& file, GeneratorConfig& config, Progress& progress) {
  ProcessCard card(file, config, progress);
  bool is_empty = true;
  for_each_command(file.path, [&](std::string_view command) {
    is_empty = false;
    card.run(command);
  });
  config.run.end_source();
  if (is_empty && !file.follows_launch) throw InputError(file.path.string() + " is empty");
  card.finish();
}

}  // namespace femto::generate
