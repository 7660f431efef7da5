#pragma once

#include <string>
#include <utility>
#include <vector>

#include "cli/command.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/precision.hpp"

namespace femto::cli {

/// The flags that `amplitude`, `generate` and `widths` share.
struct ModelFlags {
  std::vector<std::string> settings;
  std::string model;
  std::string param_card;
  std::string precision_name;

  void add_to(Command& command) {
    command.option("--model", model,
                   "sm (default) or a UFO folder, with any -RESTRICTION, as in sm-ckm_no_b_mass");
    command.option("--set", settings,
                   "name=value, such as mt=172.5; may be repeated, and wins over the cards");
    command.option("--param-card", param_card, "Masses, widths and couplings in SLHA form");
    command.option("--precision", precision_name, "double (default), or mixed for the colour sum in float");
  }

  generate::Precision precision() const {
    const std::string name = to_lower(precision_name);
    if (!name.empty() && name != "double" && name != "mixed")
      throw InputError("--precision is double or mixed, not " + quote(name));
    return name == "mixed" ? generate::Precision::mixed : generate::Precision::full;
  }

  std::vector<std::pair<std::string, std::string>> assignments() const {
    std::vector<std::pair<std::string, std::string>> pairs;
    for (const std::string_view setting : settings) {
      const std::size_t equals = setting.find('=');
      if (equals == std::string_view::npos) throw InputError("--set needs name=value, not " + quote(setting));
      pairs.emplace_back(trim(setting.substr(0, equals)), trim(setting.substr(equals + 1)));
    }
    return pairs;
  }

  /// The complex-mass scheme decides which inputs there are, so it must be known before any card is read.
  void choose_scheme(generate::Parameters& of_run) const {
    for (const auto& [name, value] : assignments()) {
      if (to_lower(name) == "complex_mass_scheme") of_run.set(name, value);
    }
  }

  /// For a command that has no run card.
  generate::Parameters parameters(Progress& progress) const {
    generate::Parameters read;
    generate::ModelRequest request(model);
    request.beside = std::filesystem::path(param_card).parent_path();
    if (!model.empty()) read.use_model(request);
    choose_scheme(read);
    if (!param_card.empty()) read.read_card(param_card, progress);
    for (const auto& [name, value] : assignments()) {
      if (!read.set(name, value))
        throw InputError("unknown parameter " + quote(name) + suggest(name, read.names()));
    }
    return read;
  }
};

}  // namespace femto::cli
