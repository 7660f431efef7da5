// A set of cards as the experiments keep it: files with one prefix, each known by its ending.

#include <algorithm>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/cards/commands.hpp"

namespace femto::generate {
namespace {

constexpr std::string_view process_ending = "_proc_card.dat";

class CardSet {
 public:
  /// Also takes the name of the process card, or a folder that holds one set.
  explicit CardSet(const std::filesystem::path& given) : prefix_(given.string()) {
    if (prefix_.ends_with(process_ending)) prefix_.resize(prefix_.size() - process_ending.size());
    std::error_code ignored;
    const bool is_folder = file(process_ending).empty() && std::filesystem::is_directory(given, ignored);
    const std::filesystem::path folder = is_folder ? given : given.parent_path();
    for (const auto& entry : std::filesystem::directory_iterator(folder.empty() ? "." : folder, ignored)) {
      const std::string name = (folder / entry.path().filename()).string();
      neighbours_.push_back(name);
      if (name.ends_with(process_ending))
        sets_.push_back(name.substr(0, name.size() - process_ending.size()));
    }
    std::ranges::sort(neighbours_);
    std::ranges::sort(sets_);
    if (is_folder && sets_.size() == 1) prefix_ = sets_[0];
    if (!file(process_ending).empty()) return;
    throw InputError(fmt::format("there is no file {}{}{}", prefix_, process_ending,
                                 sets_.empty() ? "" : "; a set there has the prefix " + sets_[0]));
  }

  const std::string& prefix() const { return prefix_; }

  /// Empty if the set lacks it.
  std::filesystem::path file(std::string_view ending) const {
    std::error_code ignored;
    const std::string name = prefix_ + std::string(ending);
    return std::filesystem::exists(name, ignored) ? name : "";
  }

  void refuse_what_is_left(Obstacles& obstacles, Progress& progress) const {
    for (const std::string& name : neighbours_) {
      const auto is_longer_owner = [&](const std::string& set) {
        return set.size() > prefix_.size() && name.starts_with(set + "_");
      };
      if (!name.starts_with(prefix_ + "_") || std::ranges::any_of(sets_, is_longer_owner)) continue;
      if (name.ends_with(".f") || name.ends_with(".f90") || name.ends_with(".inc"))
        obstacles.add(name +
                      ": femto cannot honour Fortran cuts or scales, and they would change the physics");
      if (name.ends_with(".patch")) obstacles.add(name + ": femto cannot honour a patch of MadGraph's code");
      const std::string ending = name.substr(prefix_.size()), lower = to_lower(ending);
      if ((lower.find("madspin") != std::string::npos && ending != "_madspin_card.dat") ||
          (lower.find("reweight") != std::string::npos && ending != "_reweight_card.dat") ||
          (lower.find("customi") != std::string::npos && ending != "_customizecards.dat"))
        progress.warn(name +
                      " is not read; a set's optional cards end in _madspin_card.dat, _reweight_card.dat, "
                      "_customizecards.dat "
                      "and _param_card.dat");
    }
  }

 private:
  std::string prefix_;
  std::vector<std::string> neighbours_, sets_;
};

}  // namespace

void GeneratorConfig::read_cards(const CardFiles& files, Progress& progress) {
  const auto read = [&](const std::filesystem::path& file, const auto& step) {
    if (!file.empty()) obstacles.attempt([&] { step(file); });
  };
  const auto read_run = [&](const auto& file) { run.read(file, progress); };
  const auto read_parameters = [&](const auto& file) {
    if (!parameters.model_name.empty()) parameters.read_card(file, progress);
  };
  const auto read_madspin = [&](const auto& file) {
    if (!parameters.model_name.empty()) read_madspin_card(file, progress);
  };
  const auto read_reweight = [&](const auto& file) {
    if (!parameters.model_name.empty()) read_reweight_card(file, progress);
  };
  const auto read_commands = [&](CommandFile file) {
    file.keeps_model = !files.model.empty();
    read(file.path, [&](const auto&) { run_commands(file, *this, progress); });
  };
  if (!files.model.empty()) {
    ModelRequest request(files.model);
    request.beside =
        (files.prefix.empty() ? files.process.empty() ? files.parameters : files.process : files.prefix)
            .parent_path();
    use_model(request);
  }

  if (files.prefix.empty()) {
    if (files.process.empty()) read(files.parameters, read_parameters);
    read(files.run, read_run);
    read_commands({.path = files.process,
                   .has_madspin_card = !files.madspin.empty(),
                   .has_reweight_card = !files.reweight.empty(),
                   .parameter_card = files.parameters});
    read(files.madspin, read_madspin);
    return read(files.reweight, read_reweight);
  }
  const CardSet set(files.prefix);
  const auto chosen = [&](const std::filesystem::path& own, std::string_view ending) {
    return own.empty() ? set.file(ending) : own;
  };
  const std::filesystem::path run_card = chosen(files.run, "_run_card.dat"),
                              madspin_card = chosen(files.madspin, "_madspin_card.dat"),
                              reweight_card = chosen(files.reweight, "_reweight_card.dat");
  if (run_card.empty()) obstacles.add(fmt::format("there is no file {}_run_card.dat", set.prefix()));
  read_commands({.path = chosen(files.process, process_ending),
                 .has_madspin_card = !madspin_card.empty(),
                 .has_reweight_card = !reweight_card.empty(),
                 .prefix = set.prefix()});
  read(run_card, read_run);
  read(chosen(files.parameters, "_param_card.dat"), read_parameters);
  read_commands({.path = set.file("_customizecards.dat"),
                 .follows_launch = true,
                 .has_madspin_card = !madspin_card.empty(),
                 .has_reweight_card = !reweight_card.empty()});
  read(madspin_card, read_madspin);
  read(reweight_card, read_reweight);
  set.refuse_what_is_left(obstacles, progress);
}

}  // namespace femto::generate
