#pragma once

#include <filesystem>
#include <optional>

#include "femto/cc/files/file_limits.hpp"
#include "femto/core/progress.hpp"

namespace femto::cc {

class NumberStream;

/// What the name of a force's file says, by the conventions of NuHamil and imsrg++.
struct ForceName {
  /// Throws `InputError` for the name of a file that holds no force.
  explicit ForceName(const std::filesystem::path& file);

  /// Empty for a format with indices.
  std::optional<ForceLayout> layout;
  bool is_binary, is_compressed;
  NumberEncoding encoding;
  std::optional<double> hw;
  std::optional<FileLimits> limits;
};

/// A file of elements without indices.
struct ForceFile {
  /// Takes the limits from the name or, if that has none, from the count of numbers. Throws `InputError` if
  /// they are unknown, or if a binary file's size does not fit them.
  ForceFile(std::filesystem::path file, Progress& progress);

  NumberStream numbers() const;
  /// Passes over the rest of the numbers. Throws `InputError` unless their count fits the limits, and names
  /// those that it would fit.
  void require_count(NumberStream& stream, Progress& progress) const;

  std::filesystem::path path;
  ForceLayout layout;
  NumberEncoding encoding;
  std::size_t header_bytes = 0;
  FileLimits limits{};
  /// Whether the count is already known to fit.
  bool is_counted = false;
};

}  // namespace femto::cc
