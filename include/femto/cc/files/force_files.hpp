#pragma once

#include <filesystem>
#include <optional>

#include "femto/cc/hamiltonians/interaction.hpp"

namespace femto::cc {

/// Where a nucleus's forces come from. What is not given is what the files or their names say.
struct ForceFiles {
  /// A .snt, .snt.bin or me2j file, or the word `minnesota`.
  std::filesystem::path two_body;
  /// A me3j or NO2B file, or nothing.
  std::filesystem::path three_body;
  std::optional<int> emax, e3max;
  std::optional<double> hw;  ///< in MeV
};

/// Reads the two-body force, and checks that the three-body file suits it. Throws `InputError`.
Interaction read_interaction(const ForceFiles& files, Progress& progress = Progress::silent());

}  // namespace femto::cc
