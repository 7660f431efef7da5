#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "femto/generate/sampling/problem.hpp"
#include "femto/generate/sampling/tuning.hpp"

namespace femto::generate {

/// A run's settings and tuning, as a JSON document in one zstd frame, whose checksum guards it.
class Gridpack {
 public:
  static constexpr int version = 1;

  static std::string pack(const Problem& problem, const Tuning& tuning);

  /// Throws `InputError` if the file is damaged, or newer than this program.
  explicit Gridpack(const std::filesystem::path& file);

  const GeneratorConfig& config() const { return config_; }
  /// Throws `InputError` unless the problem has the subprocesses and the PDF that were tuned for.
  Tuning tuning_for(const Problem& problem) const;

 private:
  std::string file_;
  GeneratorConfig config_;
  Tuning tuning_;
  std::vector<std::string> group_names_;
  std::uint64_t pdf_checksum_ = 0;
};

}  // namespace femto::generate
