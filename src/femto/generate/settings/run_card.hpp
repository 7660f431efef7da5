#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "femto/core/progress.hpp"

namespace femto::generate {

/// Beams, scales and cuts, under the names of MadGraph's run card. Every value is checked when it is set.
class RunCard {
 public:
  /// Returns false for an unknown name. A value that femto cannot honour is an `InputError` if it would
  /// change the physics, and otherwise a note.
  bool set(std::string_view name, std::string_view value, Progress& progress = Progress::silent());
  static std::vector<std::string> names();
  void remove_cuts();

  /// Reads lines of `value = name ! comment` over the present values.
  void read(const std::filesystem::path& file, Progress& progress = Progress::silent());
  /// Every setting that has an effect, in that form.
  std::string text() const;

  const std::map<std::string, std::string>& given() const { return given_; }
  bool is_given(const std::string& name) const { return given_.contains(name); }

  const std::string& word(const std::string& name) const;
  double number(const std::string& name) const;
  bool flag(const std::string& name) const;
  std::vector<double> numbers(const std::string& name) const;
  /// The entry for a PDG code in a setting such as `{6: 100}`, or else its entry `default`, or else the
  /// fallback.
  double entry(const std::string& name, int pdg, double fallback) const;

 private:
  std::map<std::string, std::string> given_;
};

}  // namespace femto::generate
