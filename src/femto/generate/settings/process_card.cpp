#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/config.hpp"
#include "femto/generate/process/process.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

using Words = std::span<const std::string_view>;

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words), word) > 0;
}

std::string joined(Words words) { return fmt::format("{}", fmt::join(words, " ")); }

class ProcessCard {
 public:
  ProcessCard(GeneratorConfig& config, Progress& progress, std::filesystem::path folder)
      : config_(config),
        progress_(progress),
        folder_(std::move(folder)),
        model_(standard_model(config.parameters)),
        before_import_(config.parameters) {}

  void run(std::string_view line) {
    const std::vector<std::string_view> all = split(line);
    if (all.empty() || ended_) return;
    const std::string command = to_lower(all[0]);
    const Words rest = Words(all).subspan(1);
    if (command == "import" && rest.size() >= 2 && rest[0].starts_with("model")) {
      import_model(std::string(rest[1]));
    } else if (command == "define") {
      define(joined(rest));
    } else if (command == "generate" ||
               (command == "add" && !rest.empty() && to_lower(rest[0]) == "process")) {
      if (command == "generate" && has_output_)
        throw InputError("a second process is generated after an output; give each its own card");
      if (command == "generate")
        std::erase_if(config_.processes,
                      [](const std::string& entry) { return !entry.starts_with("define "); });
      config_.processes.push_back(parse_process(joined(rest.subspan(command == "add" ? 1 : 0)), model_).text);
    } else if (command == "set") {
      set(split(line.substr(line.find(all[0]) + all[0].size()), " \t="));
    } else if (command == "launch") {
      if (++launches_ > 1)
        throw InputError("a second launch asks for a second run; give each run its own card");
    } else if (line.find('=') != std::string_view::npos) {
      set_switch(split(line, " \t="));
    } else if (command == "compute_widths") {
      compute_widths(rest);
    } else if (command == "output") {
      has_output_ = true;
    } else if (command == "exit" || command == "quit") {
      ended_ = true;
    } else if (command == "print_results" || (launches_ > 0 && is_one_of(command, "1 2 3"))) {
      ignored_.push_back(parse_integer(command) ? "the menu's choice " + command : command);
    } else if (command.ends_with(".dat") ||
               (launches_ > 0 && std::filesystem::is_regular_file(folder_ / all[0]))) {
      read_other_card(folder_ / all[0]);
    } else if (!is_one_of(command, "done 0 display open history")) {
      throw InputError("unknown command " + quote(all[0]) +
                       suggest(command, {"import", "define", "generate", "add", "output", "launch", "set"}));
    }
  }

  const std::vector<std::string>& ignored() const { return ignored_; }

 private:
  void define(const std::string& definition) {
    define_label(definition, model_);
    config_.processes.push_back("define " + definition);
  }

  void import_model(const std::string& name) {
    using Masses = std::map<int, double>;
    static const std::map<std::string, Masses> restrictions = {
        {"sm", {}},
        {"sm-default", {}},
        {"sm-no_b_mass", {{5, 0}}},
        {"sm-no_tau_mass", {{15, 0}}},
        {"sm-no_masses", {{5, 0}, {15, 0}}},
        {"sm-c_mass", {{4, 1.55}}},
        {"sm-lepton_masses", {{11, 5.11e-4}, {13, 0.10566}}}};
    const auto found = restrictions.find(name);
    if (found == restrictions.end()) {
      throw InputError(fmt::format("femto cannot honour the model {}; it has {}", quote(name),
                                   fmt::join(restrictions | std::views::keys, ", ")));
    }
    config_.parameters = before_import_;
    restriction_ = found->second;
    for (const auto& [pdg, mass] : restriction_) {
      if (mass > 0 && config_.parameters.mass(pdg) == 0) config_.parameters.masses[pdg] = mass;
    }
    hold_restriction();

    // As in MadGraph, p and j hold the massless quarks.
    const int flavours = restriction_.contains(5) ? 5 : restriction_.contains(4) ? 3 : 4;
    if (flavours == std::exchange(flavours_, flavours)) return;
    for (const std::string label : {"p", "j"})
      define(label + " = g u d s u~ d~ s~" + (flavours > 3 ? " c c~" : "") + (flavours > 4 ? " b b~" : ""));
    config_.set("maxjetflavor", std::to_string(flavours));
  }

  // What a restriction has made massless is no parameter of that model, so no card brings it back.
  void hold_restriction() {
    for (const auto& [pdg, mass] : restriction_) {
      if (mass == 0) config_.parameters.masses.erase(pdg), config_.parameters.yukawa_masses.erase(pdg);
    }
  }

  void compute_widths(Words particles) {
    for (const std::string_view word : particles) {
      if (word.starts_with("--")) continue;
      const auto particle = model_.find(to_lower(word));
      config_.parameters.set_entry("decay", particle ? std::to_string(model_[*particle].pdg) : word, "auto");
    }
  }

  void set(Words words) {
    if (!words.empty() && is_one_of(to_lower(words[0]), "run_card param_card")) words = words.subspan(1);
    if (!words.empty() && to_lower(words[0]) == "no_parton_cut") return config_.run.remove_cuts();
    if (words.size() < 2) throw InputError("expected 'set name value'");
    const std::string name = to_lower(words[0]);
    const std::string value = joined(words.subspan(1));
    if (is_one_of(name, "mass decay width yukawa sminputs") && words.size() == 3) {
      config_.parameters.set_entry(name, words[1], words[2]);
    } else if (is_one_of(name,
                         "complex_mass_scheme ignore_six_quark_processes gauge default_unset_couplings")) {
      const bool is_default = name == "default_unset_couplings"
                                  ? value == "99"
                                  : parse_boolean(value) == false || value == "unitary";
      if (!is_default)
        throw InputError(
            fmt::format("femto cannot honour {} = {}, and it would change the physics", name, quote(value)));
    } else if (is_one_of(
                   name,
                   "group_subprocesses loop_optimized_output loop_color_flows "
                   "low_mem_multicore_nlo_generation "
                   "max_npoint_for_channel max_t_for_channel nlo_mixed_expansion "
                   "include_lepton_initiated_processes auto_update "
                   "automatic_html_opening run_mode nb_core stdout_level auto_convert_model lhapdf "
                   "fortran_compiler cpp_compiler "
                   "notification_center acknowledged_v3.1_syntax cluster_type cluster_queue cluster_size "
                   "timeout crash_on_error output_dependencies pythia8_card py8_card delphes_card")) {
      ignored_.push_back(name);
    } else {
      config_.set(name, value, progress_);
    }
  }

  // The answers to `launch`, such as shower=OFF.
  void set_switch(Words words) {
    if (words.size() != 2 || !is_one_of(to_lower(words[0]), "shower detector analysis madspin reweight")) {
      throw InputError("expected a command, not " + quote(joined(words)));
    }
    if (to_lower(words[1]) == "off") return;
    if (is_one_of(to_lower(words[0]), "madspin reweight"))
      throw InputError(fmt::format("femto cannot honour {}, and it would change the physics", words[0]));
    ignored_.emplace_back(words[0]);
  }

  void read_other_card(const std::filesystem::path& file) {
    if (to_lower(io::TextFile::read(file).text()).find("block mass") == std::string::npos)
      return config_.run.read(file, progress_);
    config_.parameters.read_card(file);
    hold_restriction();
  }

  GeneratorConfig& config_;
  Progress& progress_;
  std::filesystem::path folder_;
  Model model_;
  Parameters before_import_;
  std::map<int, double> restriction_;  // masses, by PDG code
  int flavours_ = 4;
  int launches_ = 0;
  bool has_output_ = false, ended_ = false;
  std::vector<std::string> ignored_;
};

}  // namespace

void GeneratorConfig::read_process_card(const std::filesystem::path& file, Progress& progress) {
  io::TextFile text = io::TextFile::read(file);
  ProcessCard card(*this, progress, file.parent_path());
  std::string line;
  while (text.next()) {
    line += strip_comment(text.line());
    if (trim(line).ends_with('\\')) {  // MadGraph breaks long lines so, even inside a word
      line.erase(line.rfind('\\'));
      continue;
    }
    try {
      for (const std::string_view command : split(line, ";")) card.run(command);
    } catch (const InputError& error) {
      text.fail(error.what());
    }
    line.clear();
  }
  if (split(text.text(), " \t\n").empty()) throw InputError(text.name() + " is empty");
  if (!line.empty()) text.fail("the file ends inside a continued line");
  if (!card.ignored().empty())
    progress.note(fmt::format("these have no effect in femto: {}", fmt::join(card.ignored(), ", ")));
}

}  // namespace femto::generate
