// The densities here only shape the sampling, and each comes with its exact Jacobian. So their tuned numbers
// change the efficiency and never the result. The grids adapt to what they miss.

#include "femto/generate/ordered/kernels/ring.hpp"

#include <numbers>

#include "femto/generate/phase_space/kernels/variables.hpp"

namespace femto::generate {
namespace {

// Within 0.09, which is enough for an estimate: a number's bits, read as an integer, rise with its logarithm.
FEMTO_INLINE Real rough_log2(Real x) { return to_real(compute::bits_as<std::int64_t>(x)) * 0x1p-52 - 1023; }

/// One map from uniform numbers to momenta. A rapidity is kept as exp(y), so that E +- pz need no logarithms.
///
/// With all objects but the recoil free, and one rapidity for the whole event,
///   dx1 dx2 dPhi = (2 pi/s) dy times, for each free object, pT dpT dy dphi/(2 (2 pi)^3).
class RingMapping {
 public:
  FEMTO_INLINE RingMapping(const SampleRings& kernel, Rows rows, std::size_t map)
      : kernel_(kernel),
        rows_(rows),
        ring_(kernel.rings[map]),
        dimensions_(kernel.collision.dimensions() - 1),
        grids_(kernel.grids.slice(map * dimensions_ * GridShape::size, dimensions_ * GridShape::size)),
        singlet_(ring_.coloured < ring_.count ? ring_.coloured : -1) {}

  FEMTO_INLINE void run() {
    draw_units();
    for (int i = 0; i < ring_.count; ++i) mass2_[i] = ring_.objects[i].mass * ring_.objects[i].mass;
    if (ring_.pair.second_leg >= 0) draw_pair_mass();
    draw_transverse_momenta();
    draw_directions();
    draw_rapidities();
    if (ring_.pair.second_leg >= 0) draw_decay();
    volume_ *= share();
  }

  FEMTO_INLINE Flag valid() const { return valid_ & (volume_ > 0) & is_finite(volume_); }
  FEMTO_INLINE Real spare_uniform() const { return uniform_of(dimensions_ + 1); }
  FEMTO_INLINE Real density() const { return grid_density_ / volume_; }

  /// Hands over numbers in which the logarithm of an ordered amplitude, PDFs and flux is nearly linear. The
  /// Parke-Taylor amplitude, for one, is a product of powers of the invariants.
  template <class Take>
  FEMTO_INLINE void features(Take take) const {
    take(1);
    Real sum = 0, hardest = 0;
    for (int i = 0; i < ring_.count; ++i) {
      take(rough_log2(plus_[i])), take(rough_log2(minus_[i]));
      for (int j = 0; j < i; ++j) take(rough_log2(abs(product(i, j))));
      sum += mt_[i], hardest = max(hardest, mt_[i]);
    }
    // A PDF falls about as x^-a (1 - x)^b. The logarithm of the second factor must stay finite at x = 1.
    constexpr double beyond_one = 1.001;
    const Real x1 = total_plus_ * (0.5 / kernel_.collision.beam_energy[0]),
               x2 = total_minus_ * (0.5 / kernel_.collision.beam_energy[1]);
    take(rough_log2(sum)), take(rough_log2(hardest));
    take(rough_log2(x1)), take(sqrt(x1)), take(rough_log2(beyond_one - x1));
    take(rough_log2(x2)), take(sqrt(x2)), take(rough_log2(beyond_one - x2));
    const RingPair& pair = ring_.pair;
    const Real mass2 = pair.second_leg >= 0 ? mass2_[singlet_] : Real(1);
    // The last is about the numerator of a photon's and a Z's propagators together.
    const Real from_pole = square(mass2 - pair.pole) + pair.scale * pair.scale;
    take(rough_log2(mass2)), take(rough_log2(from_pole)), take(rough_log2(from_pole + 0.5 * square(mass2)));
  }

  FEMTO_INLINE void store_momenta() const {
    store_momentum(rows_, kernel_.momenta, 0, {0.5 * total_plus_, 0, 0, 0.5 * total_plus_});
    store_momentum(rows_, kernel_.momenta, 1, {0.5 * total_minus_, 0, 0, -0.5 * total_minus_});
    for (int i = 0; i < ring_.count; ++i) {
      if (i == singlet_ && ring_.pair.second_leg >= 0) return store_pair();
      store_momentum(rows_, kernel_.momenta, ring_.objects[i].leg,
                     {0.5 * (plus_[i] + minus_[i]), x_[i], y_[i], 0.5 * (plus_[i] - minus_[i])});
    }
  }

 private:
  static constexpr double pi = std::numbers::pi;
  static constexpr int most = Ring::most_objects;

  struct Rotation {
    Real cosine, sine;
  };

  // Random numbers would take a third of the time, so each gives two: its first 26 bits and its last 26.
  FEMTO_INLINE Real uniform_of(std::size_t variable) const {
    const Real scaled = rows_.load(kernel_.uniforms[variable / 2]) * 0x1p26, whole = floor(scaled);
    return variable % 2 == 0 ? (whole + 0.5) * 0x1p-26 : scaled - whole;
  }

  // All at once, so that the searches in the grids overlap.
  FEMTO_INLINE void draw_units() {
    for (std::size_t d = 0; d < dimensions_; ++d) {
      const Real uniform = uniform_of(d);
      const GridInterval in(grids_, d, GridShape::integral, uniform);
      const Real area = uniform - in.at(GridShape::integral), density = in.at(GridShape::density);
      const Real there = sqrt(max(square(density) + 2 * in.at(GridShape::slope) * area, 0));
      const Real knot = in.at(GridShape::position), step = 2 * area / (density + there);
      units_[d] = knot + step;
      grid_density_ *= there;
      if (kernel_.training_inputs.count() > 0)
        rows_.store(kernel_.training_inputs[d],
                    to_real(in.index) + step / (in.at_end(GridShape::position) - knot));
    }
  }
  FEMTO_INLINE Real unit() { return units_[next_++]; }

  // From 1/(v - low + scale)^2, whose integral from `low` is proportional to 1 - scale/(v - low + scale).
  FEMTO_INLINE Real falling(Real low, Real high, Real scale) {
    const Real reach = (high - low) / (high - low + scale), per_rest = 1 / (1 - unit() * reach);
    valid_ &= high > low;
    volume_ *= scale * reach * per_rest * per_rest;
    return low + scale * (per_rest - 1);
  }

  // From 1/v. The Jacobian is that of ln v.
  FEMTO_INLINE Real spread_in_logarithm(Real low, Real high) {
    const Real length = log(high / low);
    valid_ &= high > low;
    volume_ *= length;
    return low * exp(length * unit());
  }

  // exp(step) of a step in rapidity. It is 2 ln(u/(1 - u)), whose density 1/(8 cosh^2(step/4)) falls as
  // exp(-|step|/2). Only the PDFs limit a step across which a gluon is exchanged, so a steeper fall would
  // leave large weights.
  FEMTO_INLINE Real draw_step() {
    const Real u = unit(), per_product = 1 / (u * (1 - u));
    volume_ *= 2 * per_product;
    return square(u * u * per_product);
  }

  // An angle whose half has the tangent `narrowing` times tan(pi (u - 1/2)). Its density is then proportional
  // to 1/(c - cos), where narrowing^2 = (c - 1)/(c + 1). A ratio of polynomials stands in for that tangent.
  // With v = 2u - 1 it is v (linear - cubic v^2)/(1 - v^2), which has the tangent's slope at 0 and its poles'
  // residues. The Jacobian is that of this ratio, and the sine and cosine follow from the half angle's
  // tangent without any trigonometric function.
  FEMTO_INLINE Rotation draw_rotation(Real u, Real narrowing) {
    constexpr double linear = pi / 2, cubic = pi / 2 - 4 / pi;
    const Real v = 2 * u - 1, v2 = v * v, factor = linear - cubic * v2;
    const Real rise = narrowing * v * factor, run = 1 - v2, per_norm = 1 / (rise * rise + run * run);
    volume_ *= 4 * narrowing * per_norm * ((linear - 3 * cubic * v2) * run + 2 * v2 * factor);
    return {(run * run - rise * rise) * per_norm, 2 * rise * run * per_norm};
  }

  FEMTO_INLINE void draw_pair_mass() {
    const RingPair& pair = ring_.pair;
    const Real u = unit();
    Real mass2 = 0, jacobian = 0;
    for (int i = 0; i < RingPair::ranges; ++i) {
      const double chance = pair.chances[i + 1] - pair.chances[i];
      const Flag is_reached = u >= pair.chances[i];
      if (chance == 0 || !any(is_reached & (u <= pair.chances[i + 1]))) continue;
      const ShapeTransform shape =
          i == 1 ? ShapeTransform(Shape::Kind::breit_wigner, pair.pole, pair.scale, pair.limits[i],
                                  pair.limits[i + 1])
                 : ShapeTransform(Shape::Kind::inverse, 0, 0, pair.limits[i], pair.limits[i + 1]);
      mass2 = select(is_reached, shape.value((u - pair.chances[i]) * (1 / chance)), mass2);
      jacobian = select(is_reached, shape.jacobian(mass2) * (1 / chance), jacobian);
    }
    mass2_[singlet_] = mass2;
    volume_ *= jacobian * (1 / (2 * pi));
  }

  // The coloured objects first draw the sum of their pT above the cuts, which sets the scale of the event.
  // Each in turn then takes a part p of what is left, with ln((p + own scale)/(rest + the others' scales))
  // flat. That follows the spectrum dpT/pT of soft radiation, whichever of them is the hard one.
  FEMTO_INLINE void draw_transverse_momenta() {
    const bool singlet_is_free = singlet_ >= 0 && singlet_ != ring_.recoil;
    Real singlet_pt = 0;
    if (singlet_is_free) {
      const RingObject& object = ring_.objects[singlet_];
      pt_[singlet_] = singlet_pt = falling(object.least_pt, object.most_pt, object.pt_scale);
    }
    double least = 0, scales = 0;
    int last = -1;
    for (int i = 0; i < ring_.coloured; ++i) {
      if (i != ring_.recoil)
        least += ring_.objects[i].least_pt, scales += ring_.objects[i].pt_scale, last = i;
    }
    if (last < 0) return;
    // The recoil is at most the sum of the others.
    const double recoil = ring_.objects[ring_.recoil].least_pt;
    const bool recoil_counts = ring_.recoil != singlet_;
    const Real needed = max(recoil_counts ? 0.5 * (ring_.least_sum - singlet_pt) : Real(ring_.least_sum),
                            recoil - singlet_pt);
    const Real low = max(needed - least, Real(0));
    Real left =
        falling(low, ring_.most_sum - least - (recoil_counts ? recoil : 0), scales + low + 0.5 * singlet_pt);
    for (int i = 0; i < last; ++i) {
      if (i == ring_.recoil) continue;
      const double own = ring_.objects[i].pt_scale;
      scales -= own;
      const Real ratio = spread_in_logarithm(own / (left + scales), (left + own) * (1 / scales));
      const Real per_sum = 1 / (1 + ratio), whole = left + own + scales, part = whole * ratio * per_sum - own;
      volume_ *= whole * ratio * per_sum * per_sum;
      pt_[i] = ring_.objects[i].least_pt + part;
      left -= part;
    }
    pt_[last] = ring_.objects[last].least_pt + left;
  }

  // Half the squared distance within which cuts or masses flatten the peak 1/(cosh Delta y - cos Delta phi).
  // For small masses, p_i.p_j/(pT_i pT_j) gains m^2/(2 pT^2) from each, which is the dead cone. A cut is a
  // sharp edge and not a flattening, so its factor is tuned.
  FEMTO_INLINE Real collinear_cutoff(int i, int neighbour) const {
    constexpr double of_cut = 0.28, of_mass = 0.5, most_cutoff = 1;
    const RingObject& object = ring_.objects[i];
    const Real per_product = 1 / (pt_[i] * pt_[neighbour]);
    const Real by_cuts = max(Real(object.least_distance * object.least_distance),
                             object.least_mass * object.least_mass * per_product);
    const Real by_masses =
        (mass2_[i] * square(pt_[neighbour]) + mass2_[neighbour] * square(pt_[i])) * square(per_product);
    return min(of_cut * by_cuts + of_mass * by_masses, Real(most_cutoff));
  }

  // Also draws the steps in rapidity between neighbours. An object with no neighbour to lean on takes its
  // azimuth from the sum of those before, which decides how hard the recoil is.
  FEMTO_INLINE void draw_directions() {
    Real sum_x = 0, sum_y = 0;
    bool is_first = true;
    for (int i = 0; i < ring_.count; ++i) {
      const int neighbour = ring_.neighbour_of(i);
      exp_y_[i] = neighbour >= 0 ? draw_step() : Real(1);
      if (i == ring_.recoil) continue;
      Real along_x = 1, along_y = 0, narrowing = 1;
      if (neighbour >= 0 && neighbour != ring_.recoil) {
        const Real c = 0.5 * (exp_y_[i] + 1 / exp_y_[i]) + collinear_cutoff(i, neighbour);
        along_x = x_[neighbour], along_y = y_[neighbour], narrowing = sqrt((c - 1) / (c + 1));
      } else if (!is_first) {
        along_x = sum_x, along_y = sum_y;
      }
      const Rotation turn = draw_rotation(is_first ? uniform_of(dimensions_) : unit(), narrowing);
      const Real scale = pt_[i] / sqrt(along_x * along_x + along_y * along_y);
      sum_x += x_[i] = scale * (along_x * turn.cosine - along_y * turn.sine);
      sum_y += y_[i] = scale * (along_y * turn.cosine + along_x * turn.sine);
      volume_ *= pt_[i] * (1 / (16 * pi * pi * pi));
      is_first = false;
    }
    x_[ring_.recoil] = -sum_x, y_[ring_.recoil] = -sum_y;
    pt_[ring_.recoil] = sqrt(sum_x * sum_x + sum_y * sum_y);
    const RingObject& recoil = ring_.objects[ring_.recoil];
    valid_ &= (pt_[ring_.recoil] >= recoil.least_pt) & (pt_[ring_.recoil] <= recoil.most_pt);
  }

  // Each run is moved as a whole, by a step from the rapidity of all before it. So is a colourless object.
  FEMTO_INLINE void draw_rapidities() {
    total_plus_ = total_minus_ = 0;
    for (int first = 0, end = 0; first < ring_.count; first = end) {
      Real run_plus = 0, run_minus = 0;
      for (; end == first || (end < ring_.count && ring_.objects[end].follows); ++end) {
        mt_[end] =
            ring_.objects[end].mass > 0 || end == singlet_ ? sqrt(square(pt_[end]) + mass2_[end]) : pt_[end];
        if (ring_.neighbour_of(end) >= 0) exp_y_[end] *= exp_y_[ring_.neighbour_of(end)];
        run_plus += mt_[end] * exp_y_[end], run_minus += mt_[end] / exp_y_[end];
      }
      if (first > 0 && ring_.neighbour_of(first) < 0) {
        const Real shift = draw_step() * sqrt(total_plus_ * run_minus / (total_minus_ * run_plus));
        for (int i = first; i < end; ++i) exp_y_[i] *= shift;
        run_plus *= shift, run_minus /= shift;
      }
      total_plus_ += run_plus, total_minus_ += run_minus;
    }

    const double* const energies = kernel_.collision.beam_energy;
    // The cuts on rapidities do not narrow the range: its grid learns that the PDFs vanish at both ends.
    const Real boost = spread_in_logarithm(total_minus_ * (0.5 / energies[1]), 2 * energies[0] / total_plus_);
    volume_ *= 2 * pi / (4 * energies[0] * energies[1]);
    total_plus_ = total_minus_ = 0;
    for (int i = 0; i < ring_.count; ++i) {
      exp_y_[i] *= boost;
      valid_ &= (exp_y_[i] <= ring_.objects[i].most_exp_y) & (exp_y_[i] * ring_.objects[i].most_exp_y >= 1);
      total_plus_ += plus_[i] = mt_[i] * exp_y_[i];
      total_minus_ += minus_[i] = mt_[i] / exp_y_[i];
    }
  }

  // dPhi_2 = k/(16 pi^2 M) dcos(theta) dphi, in the frame that boosts along the beams and then along pT
  // reach.
  FEMTO_INLINE void draw_decay() {
    const double first = ring_.pair.masses[0], second = ring_.pair.masses[1];
    const Real mass2 = mass2_[singlet_];
    const Real k = 0.5 * sqrt((mass2 - (first + second) * (first + second)) *
                              (mass2 - (first - second) * (first - second)) / mass2);
    const Real cosine = 2 * unit() - 1, across = k * sqrt(max(1 - cosine * cosine, 0));
    const Rotation turn = draw_rotation(unit(), 1);
    at_rest_ = {k, across * turn.cosine, across * turn.sine, k * cosine};
    volume_ *= k / (8 * pi * pi * sqrt(mass2));
  }

  FEMTO_INLINE void store_pair() const {
    const Real per_mass = 1 / sqrt(mass2_[singlet_]), pt = pt_[singlet_], mt = mt_[singlet_];
    const Real cosine = x_[singlet_] / pt, sine = y_[singlet_] / pt;
    for (int i = 0; i < 2; ++i) {
      const Real sign = i == 0 ? 1.0 : -1.0;
      const Real e = sqrt(square(at_rest_.e) + ring_.pair.masses[i] * ring_.pair.masses[i]);
      const Real energy = (mt * e + sign * pt * at_rest_.x) * per_mass,
                 along = (pt * e + sign * mt * at_rest_.x) * per_mass, aside = sign * at_rest_.y;
      const Real plus = (energy + sign * at_rest_.z) * exp_y_[singlet_],
                 minus = (energy - sign * at_rest_.z) / exp_y_[singlet_];
      store_momentum(rows_, kernel_.momenta, i == 0 ? ring_.objects[singlet_].leg : ring_.pair.second_leg,
                     {0.5 * (plus + minus), cosine * along - sine * aside, sine * along + cosine * aside,
                      0.5 * (plus - minus)});
    }
  }

  FEMTO_INLINE Real product(int i, int j) const {
    return 0.5 * (plus_[i] * minus_[j] + minus_[i] * plus_[j]) - x_[i] * x_[j] - y_[i] * y_[j];
  }

  // This map's part of the partition of unity. The recoil should be hard, and not close to a neighbour, since
  // its azimuth is not drawn. So an object counts as the recoil with (pT^2 + m^2/4)^2, times
  // 1 - cos Delta phi/cosh Delta y for each neighbour. An anchor should be close to the photon: within
  // `anchor_reach` in Delta R^2.
  FEMTO_INLINE Real share() const {
    constexpr double least_apart = 1e-4, anchor_reach = 1.2;
    Real apart[most + 1], near[most], all_near = 0;
    for (int i = 0; i < ring_.count; ++i) {
      apart[i] = 1, near[i] = 0;
      if (ring_.objects[i].follows) {
        const Real time_like = 0.5 * (plus_[i] * minus_[i - 1] + minus_[i] * plus_[i - 1]);
        apart[i] = min(product(i, i - 1) / time_like + least_apart, Real(1));
      }
      if (ring_.has_anchors && i != singlet_) {
        const Real distance2 = 2 * product(i, singlet_) / (pt_[i] * pt_[singlet_]);
        all_near += near[i] = square(anchor_reach / (distance2 + least_apart));
      }
    }
    apart[ring_.count] = 1;
    Real total = 0, own = 0;
    for (int i = 0; i < ring_.count; ++i) {
      const Real as_recoil = square(square(pt_[i]) + 0.25 * mass2_[i]) * apart[i] * apart[i + 1];
      total += i == singlet_ ? as_recoil : as_recoil * (1 + all_near - near[i]);
      if (i == ring_.recoil) own = ring_.anchor >= 0 ? as_recoil * near[ring_.anchor] : as_recoil;
    }
    return own / total;
  }

  const SampleRings& kernel_;
  Rows rows_;
  const Ring& ring_;
  std::size_t dimensions_;
  Span<const double> grids_;
  int singlet_;

  Real units_[3 * most];
  int next_ = 0;
  Real grid_density_ = 1, volume_ = 1;
  Flag valid_ = Flag::filled(true);
  Real mass2_[most], pt_[most], mt_[most], x_[most], y_[most], exp_y_[most], plus_[most], minus_[most];
  Real total_plus_, total_minus_;
  Vector at_rest_;  // the first of a pair, with the size of its momentum in place of the energy
};

}  // namespace

FEMTO_DEVICE void FillTiles::operator()(compute::Item row) const {
  const RingTile& tile = tiles[row.index / RingTile::rows];
  const std::uint32_t place = row.index % RingTile::rows;
  points[row.index] = sorted_points[tile.first_point + (place < tile.points ? place : 0)];
}
FEMTO_KERNEL(FillTiles);

FEMTO_DEVICE void SampleRings::operator()(Rows rows) const {
  static_assert(RingTile::rows % Rows::width == 0);
  const std::size_t tile = rows.first() / RingTile::rows, map = tiles[tile].map;
  RingMapping mapping(*this, rows, map);
  mapping.run();

  std::size_t feature = 0;
  const std::size_t features = rings[map].features();
  Real sums[2] = {0, 0};
  mapping.features([&](Real value) {
    if (training_inputs.count() > 0)
      rows.store(training_inputs[training_inputs.count() - features + feature], value);
    const Real sum = fma(Real(coefficients[map * features + feature++]), value, sums[0]);
    sums[0] = sums[1], sums[1] = sum;
  });
  // The estimated weight is exp(sums)/made.
  const Real made = probabilities[map] * mapping.density(),
             ratio =
                 exp(double{softening} * (sums[0] + sums[1] - std::numbers::ln2 * rough_log2(level * made)));
  const Real chance = select(ratio < 1, max(ratio, Real(least_chance)), Real(1));
  const Flag is_point =
      to_real(rows.index()) < static_cast<double>(tile * RingTile::rows + tiles[tile].points);
  const Flag kept = is_point & mapping.valid() & (mapping.spare_uniform() < chance);
  rows.store_flag(survives, kept);
  if (!any(kept)) return;
  mapping.store_momenta();
  rows.store(density, made * chance);
  rows.store(origin[0], Real(static_cast<double>(map)));
  rows.store(origin[1], chance);
}
FEMTO_KERNEL(SampleRings);

}  // namespace femto::generate
