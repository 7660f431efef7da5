// The mapping of a channel rests on the factorisation of phase space (Byckling and Kajantie, Particle
// Kinematics (1973)). With dPhi_n = (2 pi)^4 delta^4(P - sum p) prod d^3p/((2 pi)^3 2E), any set of particles
// can be taken as one cluster of mass m that decays:
//   dPhi_n = dPhi(the others and the cluster) dm^2/(2 pi) dPhi(the cluster's decay).
// The masses are drawn first, then the trees' momenta, and then the decays from the roots down. Each step
// hands its factor of the phase-space element to `measure`.

#include <numbers>

#include "femto/generate/phase_space/kernels/variables.hpp"

namespace femto::generate {
namespace {

constexpr double two_pi = 2 * std::numbers::pi;

/// A direction in the transverse plane; along x where there is none beyond rounding.
struct Azimuth {
  Real cosine, sine;

  FEMTO_INLINE explicit Azimuth(const Vector& p) {
    constexpr double least_speed2 = 1e-18;
    const Flag defined = p.pt2() > least_speed2 * p.e * p.e;
    const Real per_pt = 1 / sqrt(p.pt2());
    cosine = select(defined, p.x * per_pt, Real(1));
    sine = select(defined, p.y * per_pt, Real(0));
  }
  FEMTO_INLINE Vector to_own_plane(const Vector& p) const {
    return {p.e, cosine * p.x + sine * p.y, cosine * p.y - sine * p.x, p.z};
  }
  FEMTO_INLINE Real angle_to(const Vector& p) const {
    const Vector turned = to_own_plane(p);
    return atan2(turned.y, turned.x);
  }
  FEMTO_INLINE Vector from_own_plane(const Vector& p) const {
    return {p.e, cosine * p.x - sine * p.y, cosine * p.y + sine * p.x, p.z};
  }
};

/// Boosts to and from the rest frame of a momentum in the x-z plane, with no further divisions. With P that
/// momentum and M its mass, a boost gives E' = (E P0 -+ p.P)/M and p' = p -+ P (E + E')/(P0 + M).
struct RestFrame {
  Vector frame;
  Real per_mass, per_sum;

  FEMTO_INLINE Vector boost(const Vector& p, Real sign) const {
    const Real e = fma(sign, fma(p.x, frame.x, p.z * frame.z), p.e * frame.e) * per_mass;
    const Real along = sign * (p.e + e) * per_sum;
    return {e, fma(along, frame.x, p.x), p.y, fma(along, frame.z, p.z)};
  }
  FEMTO_INLINE Vector to(const Vector& p) const { return boost(p, -1); }
  FEMTO_INLINE Vector from(const Vector& p) const { return boost(p, 1); }
};

// exp(y) = (E + pz)/mT = mT/(E - pz), in the form in which nothing cancels.
FEMTO_INLINE Real exp_y_of(const Vector& p, Real transverse_mass) {
  const Real large = p.e + abs(p.z);
  return select(p.z > 0, large, transverse_mass) / select(p.z > 0, transverse_mass, large);
}

FEMTO_INLINE Vector with_exp_y(Real x, Real y, Real transverse_mass, Real exp_y) {
  return {0.5 * transverse_mass * (exp_y + 1 / exp_y), x, y, 0.5 * transverse_mass * (exp_y - 1 / exp_y)};
}

/// One description of a channel. It makes a point with `ForwardMapping` and finds the density of a given one
/// with `InverseMapping`, so the two cannot disagree.
template <class Variables>
class ChannelMapping {
 public:
  /// `p` has a place for every node; for the inverse, the outgoing particles are in theirs.
  FEMTO_INLINE ChannelMapping(const Collision& collision, const Channel& channel, Variables& variables,
                              Vector* p, Vector* beams)
      : collision_(collision),
        channel_(channel),
        variables_(variables),
        p_(p),
        beams_(beams),
        leaves_(collision.outgoing()) {}

  FEMTO_INLINE void run() {
    if constexpr (!making) {
      for (int i = 0; i < channel_.cluster_count; ++i)
        p_[leaves_ + i] = p_[channel_.clusters[i].first] + p_[channel_.clusters[i].second];
    }
    draw_masses();
    produce();
    for (int i = channel_.cluster_count - 1; i >= 0; --i) decay(i);
  }

 private:
  static constexpr bool making = Variables::makes_momenta;

  FEMTO_INLINE Real flat(Real low, Real high, Real known) {
    return variables_.variable(Shape::Kind::flat, 0, 0, low, high, known);
  }
  FEMTO_INLINE Real shaped(const Shape& shape, Real low, Real high, Real known) {
    return variables_.variable(shape.kind, shape.pole, shape.scale, low, high, known);
  }
  /// Evaluates `known` only in the inverse mapping.
  template <class Known>
  FEMTO_INLINE static Real given(Known known) {
    if constexpr (making) {
      return 0;
    } else {
      return known();
    }
  }

  FEMTO_INLINE Real collision_energy() const {
    return 2 * sqrt(Real(collision_.beam_energy[0] * collision_.beam_energy[1]));
  }

  // Until a cluster's mass is drawn, `mass_` holds the least that it can be. The most that it can be follows
  // from its nearest ancestor that has been drawn, or else from the beams.
  FEMTO_INLINE void draw_masses() {
    int parent[Channel::max_nodes];
    bool drawn[Channel::max_clusters];
    for (int leaf = 0; leaf < leaves_; ++leaf) mass_[leaf] = collision_.masses[2 + leaf];
    for (int node = 0; node < leaves_ + channel_.cluster_count; ++node) parent[node] = -1;
    for (int i = 0; i < channel_.cluster_count; ++i)
      parent[channel_.clusters[i].first] = parent[channel_.clusters[i].second] = i, drawn[i] = false;

    const bool fixed_energy = !collision_.has_pdf[0] && !collision_.has_pdf[1];
    const Real energy = collision_energy();
    if (fixed_energy) mass_[channel_.core] = energy, drawn[channel_.core - leaves_] = true;
    for (int step = 0; step < channel_.cluster_count; ++step) {
      const int next = channel_.mass_order[step];
      if (drawn[next]) continue;
      for (int i = 0; i < channel_.cluster_count; ++i) {
        const Cluster& cluster = channel_.clusters[i];
        if (!drawn[i])
          mass_[leaves_ + i] = max(mass_[cluster.first] + mass_[cluster.second], cluster.least_mass);
      }
      Real room = 0;
      int node = leaves_ + next;
      for (bool bounded = false; !bounded && parent[node] >= 0; node = leaves_ + parent[node]) {
        const Cluster& above = channel_.clusters[parent[node]];
        room -= mass_[above.first == node ? above.second : above.first];
        bounded = drawn[parent[node]];
      }
      room += mass_[node];
      if (!drawn[node - leaves_]) {
        room += energy - mass_[channel_.core];
        for (int i = 0; i < channel_.emission_count; ++i) room -= mass_[channel_.emissions[i].node];
      }
      const Cluster& cluster = channel_.clusters[next];
      const Real known = given([&] { return p_[leaves_ + next].mass2(); });
      mass_[leaves_ + next] = sqrt(shaped(cluster.mass2, square(mass_[leaves_ + next]),
                                          square(clamp(room, 0, cluster.most_mass)), known));
      variables_.measure(1 / two_pi);
      drawn[next] = true;
    }
  }

  // dx1 dx2 dPhi = (2 pi/s) dy_core, times pT dpT dy dphi/(2 (2 pi)^3) for each emission. The delta function
  // of momentum conservation has fixed x1, x2 and the core's pT. With one PDF it fixes the core's rapidity
  // too, and with none its mass.
  FEMTO_INLINE void produce() {
    forward_ = 2 * collision_.beam_energy[0];
    backward_ = 2 * collision_.beam_energy[1];
    Vector emitted{0, 0, 0, 0};
    for (int i = 0; i < channel_.emission_count; ++i)
      emitted = emitted + emit(channel_.emissions[i], emitted);

    Vector& core = p_[channel_.core];
    if (collision_.has_pdf[0] || collision_.has_pdf[1])
      variables_.measure(two_pi / square(collision_energy()));
    if (collision_.has_pdf[0] && collision_.has_pdf[1]) {
      place(core, -emitted.x, -emitted.y, mass_[channel_.core], channel_.most_core_rapidity);
    } else if constexpr (making) {
      if (collision_.has_pdf[0]) forward_ = square(mass_[channel_.core]) / backward_;
      if (collision_.has_pdf[1]) backward_ = square(mass_[channel_.core]) / forward_;
      core = {0.5 * (forward_ + backward_), 0, 0, 0.5 * (forward_ - backward_)};
    }
    if constexpr (making) set_incoming(core + emitted);
  }

  FEMTO_INLINE Vector emit(const Emission& emission, const Vector& earlier) {
    Vector& p = p_[emission.node];
    const Real pt = shaped(emission.pt, emission.least_pt, 0.5 * collision_energy(),
                           given([&] { return sqrt(p.pt2()); }));
    variables_.measure(pt * (1 / (2 * two_pi * two_pi * two_pi)));
    if (emission.partner >= 0) return emit_beside(emission, pt);
    const Azimuth reference(earlier);
    const Real phi = flat(-two_pi / 2, two_pi / 2, given([&] { return reference.angle_to(p); }));
    if constexpr (making) p = reference.from_own_plane({0, pt * cos(phi), pt * sin(phi), 0});
    place(p, p.x, p.y, mass_[emission.node], emission.most_rapidity);
    return p;
  }

  // dy dphi = R dR dpsi, about the partner.
  FEMTO_INLINE Vector emit_beside(const Emission& emission, Real pt) {
    Vector& p = p_[emission.node];
    const Vector& partner = p_[emission.partner];
    const Azimuth reference(partner);
    const Real transverse_mass = sqrt(pt * pt + square(mass_[emission.node]));
    const Real partner_exp_y = exp_y_of(partner, sqrt(partner.pt2() + square(mass_[emission.partner])));
    Real along = given([&] { return log(exp_y_of(p, transverse_mass) / partner_exp_y); });
    Real around = given([&] { return reference.angle_to(p); });
    const Real distance =
        shaped({Shape::Kind::inverse, 0, emission.distance_scale}, emission.least_distance,
               emission.most_distance, given([&] { return sqrt(along * along + around * around); }));
    const Real psi = flat(-two_pi / 2, two_pi / 2, given([&] { return atan2(around, along); }));
    variables_.measure(distance);
    if constexpr (making) {
      along = distance * cos(psi), around = distance * sin(psi);
      variables_.valid &= abs(around) < two_pi / 2;
      p = reference.from_own_plane({0, pt * cos(around), pt * sin(around), 0});
      p = with_exp_y(p.x, p.y, transverse_mass, partner_exp_y * exp(along));
    }
    take_from_beams(p);
    return p;
  }

  FEMTO_INLINE void take_from_beams(const Vector& p) { forward_ -= p.e + p.z, backward_ -= p.e - p.z; }

  // At either limit of the rapidity one lepton has its full energy. With a and b the distances from those
  // limits, each widened by the least energy loss, ln(a/b) is flat.
  FEMTO_DEVICE Real near_both_limits(Real low, Real high, Real known) {
    const Real start = low - least_energy_loss, length = high + least_energy_loss - start;
    const Real reach = log(length * (1 / least_energy_loss) - 1);
    const Real logarithm = flat(-reach, reach, given([&] {
      const Real from_start = clamp(known, low, high) - start;
      return log(from_start / (length - from_start));
    }));
    const Real a = length / (1 + exp(-logarithm));
    variables_.measure(a * (length - a) / length);
    return start + a;
  }

  // Draws a rapidity within what is left of the beams' light-cone momenta: E + pz = mT exp(y) is at most
  // `forward_`, and E - pz = mT exp(-y) at most `backward_`.
  FEMTO_INLINE void place(Vector& p, Real x, Real y, Real mass, double limit) {
    const Real transverse_mass = sqrt(x * x + y * y + mass * mass);
    const Real low = max(log(transverse_mass / backward_), -limit),
               high = min(log(forward_ / transverse_mass), limit),
               known = given([&] { return log(exp_y_of(p, transverse_mass)); });
    const Real rapidity = collision_.radiates ? near_both_limits(low, high, known) : flat(low, high, known);
    if constexpr (making) {
      variables_.valid &= (forward_ > 0) & (backward_ > 0);  // earlier emissions may have used up a beam
      p = with_exp_y(x, y, transverse_mass, exp(rapidity));
    }
    take_from_beams(p);
  }

  // The two on-shell momenta along the beams that add up to `total`. The first has the share
  // (s + m1^2 - m2^2 + sqrt(lambda))/(2 s) of E + pz, with Källén's function lambda(s, m1^2, m2^2), and the
  // second likewise of E - pz.
  FEMTO_INLINE void set_incoming(const Vector& total) {
    const Real plus = total.e + total.z, minus = total.e - total.z, s = plus * minus;
    const double first2 = collision_.masses[0] * collision_.masses[0],
                 second2 = collision_.masses[1] * collision_.masses[1];
    const Real root = sqrt(square(s - first2 - second2) - 4 * first2 * second2);
    const Real first_plus = plus * (s + first2 - second2 + root) / (2 * s),
               second_minus = minus * (s - first2 + second2 + root) / (2 * s);
    beams_[0] = {0.5 * (first_plus + first2 / first_plus), 0, 0, 0.5 * (first_plus - first2 / first_plus)};
    beams_[1] = {0.5 * (second2 / second_minus + second_minus), 0, 0,
                 0.5 * (second2 / second_minus - second_minus)};
  }

  // dPhi_2 = k/(16 pi^2 M) dcos(theta) dphi, for the second child, about an axis in the plane of beam and
  // parent. Here k = sqrt(lambda(M^2, m1^2, m2^2))/(2 M) is the children's momentum in the parent's rest
  // frame.
  FEMTO_INLINE void decay(int index) {
    const Cluster& cluster = channel_.clusters[index];
    const Real mass = mass_[leaves_ + index], first = mass_[cluster.first], second = mass_[cluster.second];
    const Real per_mass = 1 / mass;
    const Real k = 0.5 * per_mass *
                   sqrt(max((mass - first - second) * (mass + first + second) * (mass - first + second) *
                                (mass + first - second),
                            0));
    const Real energy = 0.5 * per_mass * ((mass - first) * (mass + first) + second * second);
    const Azimuth plane(p_[leaves_ + index]);
    const Vector parent = plane.to_own_plane(p_[leaves_ + index]);
    const RestFrame rest{parent, per_mass, 1 / (parent.e + mass)};
    const Vector axis = cluster.axis == Cluster::Axis::flight ? parent : rest.to(beams_[1]);
    const Real length = sqrt(axis.x * axis.x + axis.z * axis.z);
    const Real per_length = 1 / length, axis_x = axis.x * per_length, axis_z = axis.z * per_length;

    Vector at_rest{0, 0, 0, 0};
    if constexpr (!making) at_rest = rest.to(plane.to_own_plane(p_[cluster.second]));
    const Real known = given([&] { return 1 - (axis_x * at_rest.x + axis_z * at_rest.z) / k; });
    Real opening;  // 1 - cos(theta)
    if (cluster.axis == Cluster::Axis::exchange) {
      // A line of mass m between the beam b and the child has m^2 - t = (its value at theta = 0) + 2 |b| k
      // (1 - cos(theta)), so the density 1/(1 - cos(theta) + scale) follows its propagator. The scale's
      // limits keep it clear of rounding, and end where the density is flat to 2%.
      constexpr double least_scale = 1e-13, most_scale = 100;
      const Real forward_virtuality = cluster.exchange_mass2 - square(Real(collision_.masses[1])) -
                                      second * second + 2 * (axis.e * energy - length * k);
      opening = variables_.variable(Shape::Kind::inverse, 0,
                                    clamp(forward_virtuality / (2 * length * k), least_scale, most_scale), 0,
                                    2, known);
    } else {
      opening = flat(0, 2, known);
    }
    const Real phi = flat(-two_pi / 2, two_pi / 2,
                          given([&] { return atan2(at_rest.y, axis_z * at_rest.x - axis_x * at_rest.z); }));
    variables_.measure(k * per_mass * (1 / (4 * two_pi * two_pi)));

    if constexpr (making) {
      const Real along = k * (1 - opening), across = k * sqrt(opening * (2 - opening)),
                 in_plane = across * cos(phi);
      at_rest = {energy, along * axis_x + in_plane * axis_z, across * sin(phi),
                 along * axis_z - in_plane * axis_x};
      p_[cluster.second] = plane.from_own_plane(rest.from(at_rest));
      p_[cluster.first] =
          plane.from_own_plane(rest.from({sqrt(k * k + first * first), -at_rest.x, -at_rest.y, -at_rest.z}));
    }
  }

  const Collision& collision_;
  const Channel& channel_;
  Variables& variables_;
  Vector* p_;
  Vector* beams_;
  int leaves_;
  Real mass_[Channel::max_nodes];
  Real forward_, backward_;
};

}  // namespace

FEMTO_DEVICE void SampleChannel::operator()(Rows rows) const {
  Vector p[Channel::max_nodes];
  Vector beams[2];
  ForwardMapping forward(rows, grids, uniforms);
  ChannelMapping<ForwardMapping>(collision, channel[0], forward, p, beams).run();

  Real energy = beams[0].e + beams[1].e;
  for (int leaf = 0; leaf < collision.outgoing(); ++leaf) {
    p[leaf].e = sqrt(p[leaf].p2() + collision.masses[2 + leaf] * collision.masses[2 + leaf]);
    energy -= p[leaf].e;
    store_momentum(rows, momenta, 2 + leaf, p[leaf]);
  }
  constexpr double energy_tolerance = 1e-8;
  // This also drops NaN, and the extreme boosts that rounding has spoilt.
  const Flag valid = forward.valid & (abs(energy) < energy_tolerance * (beams[0].e + beams[1].e));
  beams[0].e = select(valid, beams[0].e, Real(0));
  store_momentum(rows, momenta, 0, beams[0]);
  store_momentum(rows, momenta, 1, beams[1]);
  rows.store(own_part, probability * forward.density());
}
FEMTO_KERNEL(SampleChannel);

FEMTO_DEVICE void MixtureDensity::operator()(Rows rows) const {
  Vector p[Channel::max_nodes];
  Vector beams[2] = {load_momentum(rows, momenta, 0), load_momentum(rows, momenta, 1)};
  for (int leaf = 0; leaf < collision.outgoing(); ++leaf) p[leaf] = load_momentum(rows, momenta, 2 + leaf);

  const std::size_t dimensions = collision.dimensions();
  const bool training = parts.count() > 0;
  Real total = 0;
  for (std::size_t c = 0; c < channels.size(); ++c) {
    InverseMapping inverse(rows, grids.slice(c * dimensions * GridShape::size, dimensions * GridShape::size),
                           training ? positions.slice_columns(c * dimensions, dimensions) : positions);
    ChannelMapping<InverseMapping>(collision, channels[c], inverse, p, beams).run();
    const Real part = probabilities[c] * inverse.density();
    if (training) rows.store(parts[c], part);
    total += part;
  }
  rows.store(density, total);
}
FEMTO_KERNEL(MixtureDensity);

}  // namespace femto::generate
