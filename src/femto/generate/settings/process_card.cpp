#include <algorithm>
#include <map>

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
        model_(standard_model(config.parameters)) {}

  void run(std::string_view line) {
    const std::vector<std::string_view> all = split(line);
    if (all.empty()) return;
    const std::string command = to_lower(all[0]);
    const Words rest = Words(all).subspan(1);
    if (command == "import" && rest.size() >= 2 && rest[0].starts_with("model")) {
      import_model(std::string(rest[1]));
    } else if (command == "define") {
      define(joined(rest));
    } else if (command == "generate" ||
               (command == "add" && !rest.empty() && to_lower(rest[0]) == "process")) {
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
    } else if (command.ends_with(".dat")) {
      read_other_card(folder_ / all[0]);
    } else if (!is_one_of(command, "output done 0 exit quit display open history")) {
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
    static const std::map<std::string, std::string_view> restrictions = {{"sm", ""},
                                                                         {"sm-default", ""},
                                                                         {"sm-no_b_mass", "mb"},
                                                                         {"sm-no_tau_mass", "mta"},
                                                                         {"sm-no_masses", "mb mta"}};
    const auto found = restrictions.find(name);
    if (found == restrictions.end()) {
      throw InputError("femto cannot honour the model " + quote(name) +
                       "; it has sm, sm-no_b_mass, sm-no_tau_mass and sm-no_masses");
    }
    for (const std::string_view mass : split(found->second)) config_.set(mass, "0");
    if (!found->second.starts_with("mb")) return;
    define("p = p b b~");
    define("j = j b b~");
    config_.set("maxjetflavor", "5");
  }

  void set(Words words) {
    if (!words.empty() && is_one_of(to_lower(words[0]), "run_card param_card")) words = words.subspan(1);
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
    } else if (is_one_of(name,
                         "group_subprocesses loop_optimized_output loop_color_flows "
                         "low_mem_multicore_nlo_generation "
                         "max_npoint_for_channel max_t_for_channel nlo_mixed_expansion "
                         "include_lepton_initiated_processes auto_update "
                         "automatic_html_opening run_mode nb_core stdout_level auto_convert_model lhapdf "
                         "fortran_compiler cpp_compiler "
                         "notification_center acknowledged_v3.1_syntax")) {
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
    if (to_lower(io::TextFile::read(file).text()).find("block mass") != std::string::npos)
      return config_.parameters.read_card(file);
    config_.run.read(file, progress_);
  }

  GeneratorConfig& config_;
  Progress& progress_;
  std::filesystem::path folder_;
  Model model_;
  int launches_ = 0;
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
