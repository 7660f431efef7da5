// Finding a model's folder and its restriction, as MadGraph's `import model` does.

#include <cstdlib>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/model/ufo/definition.hpp"
#include "femto/generate/model/ufo/ufo_theory.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate::ufo {
namespace {

namespace fs = std::filesystem;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

std::vector<fs::path> places_to_look(const ModelRequest& request) {
  std::vector<fs::path> places = {request.beside, ""};
  const char* variable = std::getenv("FEMTO_MODEL_PATH");  // NOLINT(concurrency-mt-unsafe)
  for (const std::string_view place : split(variable != nullptr ? variable : "", ":"))
    places.emplace_back(place);
  return places;
}

// The names in a folder that start with `start`, less that and any extension.
std::vector<std::string> names_in(const fs::path& folder, std::string_view start) {
  std::vector<std::string> names;
  std::error_code ignored;
  for (const auto& entry : fs::directory_iterator(folder.empty() ? "." : folder, ignored)) {
    const std::string name = entry.path().stem().string();
    if (name.starts_with(start)) names.push_back(name.substr(start.size()));
  }
  std::ranges::sort(names);
  return names;
}

std::shared_ptr<const Theory> read_folder(const fs::path& folder, const std::string& restriction,
                                          const ModelRequest& request) {
  ModelFiles files;
  std::map<std::string, std::string> paths;
  const auto add = [&](const std::string& name, const fs::path& file) {
    if (is_file(file)) files[name] = io::TextFile::read(file, Definition::max_file_bytes).text();
    paths[name] = file.string();
  };
  for (const char* name : Definition::file_names) add(name, folder / name);
  if (request.own_names) files[own_names_mark] = "";
  const std::string name = restriction.empty() ? "default" : restriction;
  const fs::path card =
      request.restriction_card.empty() ? folder / ("restrict_" + name + ".dat") : request.restriction_card;
  if (restriction != "full") {
    if (!restriction.empty() && !is_file(card)) {
      throw InputError(fmt::format("the model {} has no restriction {}; it has full{}{}", folder.string(),
                                   quote(restriction), names_in(folder, "restrict_").empty() ? "" : ", ",
                                   fmt::join(names_in(folder, "restrict_"), ", ")));
    }
    add(restriction_file, card);
    add(defaults_file, folder / ("param_" + name + ".dat"));
  }
  return theory_of(folder.string(), std::move(files), paths);
}

}  // namespace

std::shared_ptr<const Theory> find_theory(const ModelRequest& request) {
  const std::vector<fs::path> places = places_to_look(request);
  // A name may itself hold hyphens, so the longest one is tried first.
  for (std::size_t end = request.name.size(); end != std::string::npos && end > 0;
       end = request.name.rfind('-', end - 1)) {
    for (const fs::path& place : places) {
      const fs::path folder = place / request.name.substr(0, end);
      if (is_file(folder / "particles.py"))
        return read_folder(folder, request.name.substr(std::min(end + 1, request.name.size())), request);
    }
  }
  std::vector<std::string> known = {"sm"};
  for (const fs::path& place : places) std::ranges::copy(names_in(place, ""), std::back_inserter(known));
  throw InputError(
      fmt::format("the model {} is not found: femto looks for its UFO folder, unpacked and with particles.py "
                  "in it, beside the card, "
                  "in the working folder and on FEMTO_MODEL_PATH{}",
                  quote(request.name), suggest(request.name.substr(0, request.name.find('-')), known)));
}

}  // namespace femto::generate::ufo
