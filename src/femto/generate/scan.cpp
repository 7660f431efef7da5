#include "femto/generate/scan.hpp"

namespace femto::generate {

Scan::Scan(GeneratorConfig config) : config_(std::move(config)), points_(config_.parameters.scan_points()) {
  config_.parameters.scans.clear();
}

std::vector<std::pair<std::string, double>> Scan::values(std::size_t point) const {
  std::vector<std::pair<std::string, double>> named;
  for (const auto& [entry, value] : points_[point])
    named.emplace_back(config_.parameters.name_of(entry), value);
  return named;
}

GeneratorConfig Scan::config(std::size_t point) const {
  GeneratorConfig own = config_;
  for (const auto& [entry, value] : points_[point]) own.parameters.stated[entry] = value;
  own.seed += point;
  return own;
}

}  // namespace femto::generate
