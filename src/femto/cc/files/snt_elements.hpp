#pragma once

#include <optional>

#include "femto/cc/hamiltonians/interaction.hpp"

namespace femto::cc {

/// Gathers and checks what a .snt file lists, whether as text or in binary. Its `InputError`s lack the place.
/// Orbits are numbered from 1, as in the file.
class SntElements {
 public:
  SntElements(std::int64_t proton_orbits, std::int64_t neutron_orbits, std::int64_t core_protons,
              std::int64_t core_neutrons);

  std::size_t orbit_count() const { return orbits_.size(); }
  void add_orbit(std::int64_t index, std::int64_t n, std::int64_t l, std::int64_t twice_j,
                 std::int64_t twice_tz);
  /// With method 10, `hw` is given.
  void start_one_body(std::optional<double> hw);
  void add_one_body(std::int64_t a, std::int64_t b, double value);
  void start_two_body(std::optional<double> hw);
  void add_two_body(const std::array<std::int64_t, 4>& orbits, std::int64_t total_j, double value,
                    double momenta);
  Interaction finish() &&;

  Interaction made;

 private:
  int orbit_at(std::int64_t index) const;

  std::int64_t proton_orbits_;
  std::vector<Orbit> orbits_;
  std::optional<StoredElements> force_, momenta_;
};

}  // namespace femto::cc
