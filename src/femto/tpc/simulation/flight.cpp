#include "femto/tpc/simulation/flight.hpp"

#include <algorithm>

#include "femto/tpc/ionisation.hpp"

namespace femto::tpc {
namespace {

constexpr double longest_flight = 3000, least_beta_gamma = 0.08, least_momentum = 3e-4;

double radius_of(Position position) { return std::sqrt(position.x * position.x + position.y * position.y); }

}  // namespace

int sector_over(const Detector& detector, Position position) {
  if (position.z < 0 && detector.sides == 1) return -1;
  const double turns = (std::atan2(position.y, position.x) - detector.alpha(0)) / detector.sector_angle();
  const int within_side = static_cast<int>(std::lround(turns) + detector.sectors) % detector.sectors;
  return within_side + (position.z < 0 ? detector.sectors : 0);
}

Flight::Flight(const Birth& birth, GasDice dice)
    : dice_(dice),
      charge_(birth.charge),
      mass_(birth.mass),
      position_(birth.vertex),
      momentum_(birth.pt * std::cosh(birth.eta)),
      phi_(birth.phi),
      tgl_(std::sinh(birth.eta)),
      length_left_(longest_flight) {
  if (birth.decay_length > 0)
    length_left_ = std::min(length_left_, birth.decay_length * momentum_ / mass_ * dice_.exponential());
}

// Along the chord, which points halfway through the turn.
void Flight::move(double path, double curvature) {
  const double half_turn = curvature * path / 2;
  const double chord = half_turn == 0 ? path : path * std::sin(half_turn) / half_turn;
  position_ = {position_.x + chord * std::cos(phi_ + half_turn),
               position_.y + chord * std::sin(phi_ + half_turn), position_.z + tgl_ * path};
  phi_ += 2 * half_turn;
}

void Flight::pass_matter(double radiation_lengths, double energy_loss) {
  const double energy = std::sqrt(momentum_ * momentum_ + mass_ * mass_);
  const double angle = 0.0141 * energy / (momentum_ * momentum_) * std::sqrt(radiation_lengths);
  phi_ += angle * std::sqrt(1 + tgl_ * tgl_) * dice_.normal();
  tgl_ = std::clamp(std::tan(std::atan(tgl_) + angle * dice_.normal()), -1e3, 1e3);
  const double left = std::max(energy - energy_loss, mass_);
  momentum_ = std::sqrt(left * left - mass_ * mass_);
}

std::optional<Flight::Step> Flight::step(const Detector& detector) {
  const PadRow &first = detector.rows.front(), &last = detector.rows.back();
  const double radius = radius_of(position_);
  if (length_left_ <= 0 || momentum_ < std::max(least_beta_gamma * mass_, least_momentum) ||
      std::abs(position_.z) > detector.drift_length ||
      radius > (last.x + last.pitch) / std::cos(detector.sector_angle() / 2))
    return std::nullopt;

  const double secant = std::sqrt(1 + tgl_ * tgl_), pt = momentum_ / secant;
  const double curvature = -curvature_per_kg * detector.bz_kg * charge_ / pt;
  // Short enough that the chord is within 0.01 cm of the arc.
  const double path = std::min(1 / secant, std::sqrt(0.08 / (std::abs(curvature) + 1e-9))),
               length = path * secant;
  const Position from = position_;
  const double phi_before = phi_;
  move(path, curvature);
  length_left_ -= length;
  const double new_radius = radius_of(position_);
  if (!entry_ && radius < detector.reference_x && new_radius >= detector.reference_x) {
    Flight there = *this;
    there.position_ = from, there.phi_ = phi_before;
    there.move(path * (detector.reference_x - radius) / (new_radius - radius), curvature);
    entry_ = {there.position_, pt, std::remainder(there.phi_, 2 * std::numbers::pi), tgl_};
  }

  const Detector::Simulation& model = detector.simulation;
  const double ionisation =
      std::max(relative_ionisation(momentum_ / mass_, detector.gas.ionisation_curve), 0.0);
  if ((radius < model.wall_radius) != (new_radius < model.wall_radius)) {
    const double slant = std::min(length / std::abs(new_radius - radius), 20.0);
    pass_matter(slant * model.wall_radiation_lengths, slant * model.wall_mip_energy_loss * ionisation);
  } else if (new_radius > model.wall_radius) {
    pass_matter(length / detector.gas.radiation_length, length * detector.gas.mip_energy_loss * ionisation);
  }
  const Position middle{(from.x + position_.x) / 2, (from.y + position_.y) / 2, (from.z + position_.z) / 2};
  return Step{from, position_, length * model.ionisations_per_cm * std::min(ionisation, 200.0),
              new_radius > first.x - first.pitch - 2 ? sector_over(detector, middle) : -1};
}

}  // namespace femto::tpc
