#include "femto/cc/files/snt_elements.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/cc/files/number_lines.hpp"
#include "femto/core/error.hpp"

namespace femto::cc {
namespace {

int within(std::int64_t value, std::string_view name, std::int64_t least, std::int64_t most) {
  if (value < least || value > most)
    throw InputError(
        fmt::format("{} must be a whole number from {} to {}, not {}", name, least, most, value));
  return static_cast<int>(value);
}

// Some writers list an element in several of its orders, each rounded by itself.
void assign_element(double& element, double value) {
  if (!(std::abs(value) <= NumberLines::max_magnitude))
    throw InputError(fmt::format("{} is not finite, or beyond {:g}", value, NumberLines::max_magnitude));
  if (element != 0 && std::abs(element - value) > 1e-4 * (1 + std::abs(value)))
    throw InputError("this element was given before, with another value");
  element = value;
}

}  // namespace

SntElements::SntElements(std::int64_t proton_orbits, std::int64_t neutron_orbits, std::int64_t core_protons,
                         std::int64_t core_neutrons)
    : proton_orbits_(within(proton_orbits, "the number of proton orbits", 0, Interaction::max_orbits)) {
  const auto most = static_cast<std::int64_t>(Interaction::max_orbits) - proton_orbits;
  orbits_.resize(proton_orbits +
                 within(neutron_orbits, "the number of neutron orbits", proton_orbits == 0, most));
  // KSHELL marks a space of holes by a negative core.
  if (core_protons < 0 || core_neutrons < 0)
    throw InputError("a negative core, as for a space of holes, is not supported");
  made.core_protons = within(core_protons, "the core's protons", 0, 1000);
  made.core_neutrons = within(core_neutrons, "the core's neutrons", 0, 1000);
}

int SntElements::orbit_at(std::int64_t index) const {
  return within(index, "an orbit's index", 1, std::ssize(orbits_)) - 1;
}

void SntElements::add_orbit(std::int64_t index, std::int64_t n, std::int64_t l, std::int64_t twice_j,
                            std::int64_t twice_tz) {
  Orbit& slot = orbits_[orbit_at(index)];
  const Orbit orbit{within(n, "n", 0, Orbit::max_n), within(l, "l", 0, Orbit::max_l),
                    within(twice_j, "2j", 1, 2 * Orbit::max_l + 1), twice_tz < 0};
  if (twice_tz != 1 && twice_tz != -1) throw InputError("2tz must be -1 for a proton or 1 for a neutron");
  if (slot.twice_j != 0 || std::ranges::count(orbits_, orbit) > 0)
    throw InputError("this orbit is listed twice");
  orbit.validate();
  slot = orbit;
  if (std::ranges::count(orbits_, 0, &Orbit::twice_j) > 0) return;
  if (const auto found = std::ranges::count(orbits_, true, &Orbit::is_proton); found != proton_orbits_)
    throw InputError(
        fmt::format("{} orbits have 2tz = -1, but the first line says {}", found, proton_orbits_));
  made.elements = CoupledOperator(std::make_shared<CoupledPairs>(orbits_));
}

void SntElements::start_one_body(std::optional<double> hw) {
  if (hw && !(*hw > 1e-6 && *hw < NumberLines::max_magnitude)) throw InputError("hw must be positive");
  made.kinetic_hw = hw;
}

void SntElements::add_one_body(std::int64_t a, std::int64_t b, double value) {
  const int row = orbit_at(a), column = orbit_at(b);
  if (orbits_[row].mixes_with(orbits_[column])) {
    assign_element(made.elements.h(row, column), value);
    made.elements.h(column, row) = value;
  } else if (value != 0) {
    throw InputError("a one-body element joins orbits of different l, j or charge");
  }
}

void SntElements::start_two_body(std::optional<double> hw) {
  for (int a = 0; made.kinetic_hw && a < std::ssize(orbits_); ++a) {
    if (!(made.elements.h(a, a) > 0)) throw InputError(fmt::format("orbit {} has no kinetic energy", a + 1));
  }
  if (hw != made.kinetic_hw)
    throw InputError(
        "method 10 splits the kinetic energy between both parts, so both must have it, with one hw");
  force_.emplace(*made.elements.pairs);
  if (hw) momenta_.emplace(*made.elements.pairs);
}

void SntElements::add_two_body(const std::array<std::int64_t, 4>& orbits, std::int64_t total_j, double value,
                               double momenta) {
  const CoupledPairs& pairs = *made.elements.pairs;
  const int a = orbit_at(orbits[0]), b = orbit_at(orbits[1]), c = orbit_at(orbits[2]),
            d = orbit_at(orbits[3]);
  const int j = within(total_j, "J", 0, 2 * Orbit::max_l + 1);
  const CoupledPairs::Place bra = pairs.place(a, b, j), ket = pairs.place(c, d, j);
  if (bra.sign == 0 || bra.channel != ket.channel) {
    if (value == 0 && momenta == 0) return;
    if (bra.sign * ket.sign != 0) throw InputError("this element changes the parity or the charge");
    throw InputError(fmt::format("orbits {} and {} have no state with J = {}", (bra.sign == 0 ? a : c) + 1,
                                 (bra.sign == 0 ? b : d) + 1, j));
  }
  assign_element(force_->at(bra, ket), bra.sign * ket.sign * value);
  if (momenta_) assign_element(momenta_->at(bra, ket), bra.sign * ket.sign * momenta);
}

Interaction SntElements::finish() && {
  made.tables = momenta_ ? 2 : 1;
  made.elements.two_body = std::move(*force_).release();
  if (momenta_) made.momenta = std::move(*momenta_).release();
  return std::move(made);
}

}  // namespace femto::cc
