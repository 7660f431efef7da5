#pragma once

#include <string>
#include <utility>
#include <vector>

#include "femto/generate/config.hpp"

namespace femto::generate {

/// The runs that the values `scan:[...]` of a configuration ask for. Without any, there is one.
class Scan {
 public:
  /// Throws `InputError` if lists that move together differ in length, or if there are too many points.
  explicit Scan(GeneratorConfig config);

  std::size_t size() const { return points_.size(); }
  /// The scanned parameters, with their values at a point.
  std::vector<std::pair<std::string, double>> values(std::size_t point) const;
  /// Its seed is the configuration's plus `point`, so that the samples are independent.
  GeneratorConfig config(std::size_t point) const;

 private:
  GeneratorConfig config_;
  std::vector<std::map<CardEntry, double>> points_;
};

}  // namespace femto::generate
