#pragma once

// Files without indices list every element within some limits, so the limits fix the count of their numbers.

#include <cstdint>
#include <string>
#include <vector>

namespace femto::cc {

enum class ForceLayout { me2j, me3j, no2b };

/// Text has one line to skip, and then numbers between blanks. The others are little-endian.
enum class NumberEncoding { text, float16, float32, float64 };

/// A two-body element is V for isospin 0, for two neutrons, for isospin 1 and for two protons. A three-body
/// element has the isospins (Tab, Tde, 2T) = (0,0,1), (0,1,1), (1,0,1), (1,1,1) and (1,1,3).
inline constexpr int two_body_isospins = 4, three_body_isospins = 5;

/// The most oscillator quanta of one, two and three nucleons.
struct FileLimits {
  static constexpr int max_emax = 20;

  int emax, e2max, e3max;

  bool allows(int ea, int eb) const { return ea <= emax && eb <= emax && ea + eb <= e2max; }
  bool allows(int ea, int eb, int ec) const {
    return ea + eb + ec <= e3max && allows(ea, eb) && allows(ea, ec) && allows(eb, ec);
  }
  /// As a file's name has them.
  std::string name(ForceLayout layout) const;
  bool operator==(const FileLimits&) const = default;
};

std::uint64_t count_numbers(ForceLayout layout, const FileLimits& limits);

/// The limits that give this count. Of those that allow the same elements, only the lowest are listed. For
/// three bodies e2max is taken to be emax or twice that, as in all files that are in use.
std::vector<FileLimits> limits_for_count(ForceLayout layout, std::uint64_t count);

}  // namespace femto::cc
