#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "femto/generate/sampling/integration.hpp"

namespace femto::generate {

/// A run's settings and tunings, as a JSON document in one zstd frame, whose checksum guards it.
struct Gridpack {
  static constexpr int latest_version = 4;

  /// Throws `InputError` if the file is damaged, or newer than this program.
  static Gridpack read(const std::filesystem::path& file);
  std::string bytes() const;

  /// Gives the integration its stored tuning: number 0 is the production's, and the rest are the decays'. If
  /// its weights are no longer those that were tuned for, it is warmed up again, with a note. Throws
  /// `InputError` if the pack is damaged or the PDF is another.
  void restore(std::size_t number, Integration& integration, Progress& progress, StageTimes& times) const;

  static std::uint64_t checksum_of(const RunSetup& setup);

  std::string name;
  int version = latest_version;
  GeneratorConfig config;
  std::uint64_t pdf_checksum = 0;
  std::vector<StoredTuning> tunings;
  std::map<std::string, double> integrated_widths;  ///< see `DecayTable`
};

}  // namespace femto::generate
