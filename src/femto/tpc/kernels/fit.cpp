#include "femto/tpc/kernels/fit.hpp"

#include "femto/tpc/ionisation.hpp"
#include "femto/tpc/kernels/charge.hpp"
#include "femto/tpc/kernels/search.hpp"

namespace femto::tpc {
namespace {

/// What the first pass keeps of a hit for the second.
struct FitSlot {
  compute::LanePointer<float> values;

  FEMTO_INLINE Floats& x() const { return values[0]; }
  FEMTO_INLINE Floats& sector() const { return values[1]; }  ///< within its side
  FEMTO_INLINE Floats& measured(int i) const { return values[2 + i]; }
  FEMTO_INLINE Floats& noise(int i) const { return values[4 + i]; }
  FEMTO_INLINE Floats& predicted(int i) const { return values[6 + i]; }
  FEMTO_INLINE Floats& prediction_variance(int i) const { return values[8 + i]; }
  FEMTO_INLINE Floats& charge_per_cm() const { return values[10]; }
};

/// Per cm of transverse path.
struct GasEffect {
  Floats angle2, q_over_pt_growth;
};

class LegFit {
 public:
  FEMTO_INLINE LegFit(const FitLegs& job, TrackLanes lanes)
      : job_(job),
        chamber_(job.conditions.chamber),
        lanes_(lanes),
        first_(lanes.load(job.legs.first)),
        count_(lanes.load(job.legs.count)) {
    while (any(count_ > longest_)) ++longest_;
    const Ints first_hit = hit_at(0);
    w_origin_ = MeasurementLanes(job.grid, first_hit).w();
    side_start_ = side_start(DetailLanes(job.grid, first_hit).sector());
    mirror_ = 2 * (lanes.load(job.legs.electrode_w) - w_origin_);
    if (corrects_charges()) first_drift_ = w_origin_ - lanes.load(job.time_offset);
  }

  FEMTO_INLINE void run() {
    const Fits& fits = job_.fits;
    fetch_hits();
    start_from_circle();
    Floats mass = usual_mass();
    filter_outwards(gas_effect(mass));
    track_.store(lanes_, fits.outer, side_start_ + sector_, w_origin_);
    const Floats dedx = truncated_mean() / (1 + job_.conditions.charge.occupancy * occupancy_);
    mass = mass_by_ionisation(dedx);
    const GasEffect gas = gas_effect(mass);
    const Floats accepted = filter_inwards(gas);
    if (is_final()) go_to_reference(gas);
    track_.store(lanes_, fits.inner, side_start_ + sector_, w_origin_);
    lanes_.store(fits.dedx, dedx);
    lanes_.store_whole(fits.accepted, or_zero(is_sound(), accepted));
  }

 private:
  // With two degrees of freedom, a Gaussian hit exceeds it with the probability exp(-6) = 0.25%.
  static constexpr float outlier_chi2 = 12;

  FEMTO_INLINE bool is_final() const { return !job_.time_offset.empty(); }
  FEMTO_INLINE bool corrects_charges() const { return is_final() && job_.grid.has_clusters; }
  FEMTO_INLINE Ints hit_at(Ints k) const { return gather(job_.hits, first_ + min(k, count_ - 1)); }
  FEMTO_INLINE FitSlot slot(int k) const { return {lanes_.scratch() + k * FitLegs::values_per_hit}; }
  FEMTO_INLINE Floats side_start(Floats sector) const {
    const auto sectors = static_cast<float>(chamber_.sectors);
    return or_zero(sector >= sectors, sectors);
  }

  struct Position {
    Floats x, y, w, sector;
  };
  FEMTO_INLINE Position position_of(Ints hit) const {
    const MeasurementLanes measurement(job_.grid, hit);
    const DetailLanes detail(job_.grid, hit);
    const Floats sector = detail.sector(), start = side_start(sector), w = measurement.w() - w_origin_;
    return {detail.x(), measurement.y(), select(start == side_start_, w, mirror_ - w), sector - start};
  }

  // Apart from the filter, so that the cache misses overlap. The pad's sizes wait in the predictions' places.
  FEMTO_INLINE void fetch_hits() {
    for (int k = 0; k < longest_; ++k) {
      const Ints hit = hit_at(k);
      const Position position = position_of(hit);
      const FitSlot to = slot(k);
      to.x() = position.x, to.sector() = position.sector;
      to.measured(Y) = position.y, to.measured(W) = position.w;
      to.noise(Y) = MeasurementLanes(job_.grid, hit).variance_y(),
      to.noise(W) = MeasurementLanes(job_.grid, hit).variance_w();
      const Ints row = to_index(DetailLanes(job_.grid, hit).row());
      to.predicted(Y) = gather(chamber_.row_pitch, row);
      to.charge_per_cm() = DetailLanes(job_.grid, hit).charge();
      if (!corrects_charges()) continue;
      to.predicted(W) = gather(chamber_.pad_width, row);
      occupancy_ += or_zero(as_flags(count_ > k), clusters_per_cell(hit));
    }
    occupancy_ /= to_real(count_);
  }

  /// In the hit's sector, at its time. Clusters that run together without a dip are not marked, and raise
  /// dE/dx.
  FEMTO_INLINE Floats clusters_per_cell(Ints hit) const {
    const GridShape& shape = job_.grid.shape;
    const Floats bin = (MeasurementLanes(job_.grid, hit).w() - shape.first_w) * (1 / GridShape::bin_cm);
    const Ints place = to_index(DetailLanes(job_.grid, hit).sector()) * shape.bins +
                       to_index(clamp(bin, 0, static_cast<float>(shape.bins - 1)));
    return to_real(gather(job_.grid.bin_hits, place)) *
           (chamber_.cm_per_bin / (GridShape::bin_cm * static_cast<float>(chamber_.sector_pads)));
  }

  /// Beyond the electrode the drift grows shorter again.
  FEMTO_INLINE Floats drift_of(const FitSlot& hit) const {
    return max(chamber_.drift_length - abs(chamber_.drift_length - first_drift_ - hit.measured(W)), 0.0F);
  }

  FEMTO_INLINE Ints turn_to(Floats sector) const {
    const Floats turn = sector - sector_;
    return to_index(select(turn < 0, turn + static_cast<float>(chamber_.sectors), turn));
  }

  // The circle through the first, middle and last hits. For the sides a, b and c of their triangle, its
  // curvature is 2 (a x b)/(|a| |b| |c|).
  FEMTO_INLINE void start_from_circle() {
    constexpr float least_length2 = 0.01F, steepest_sin = 0.97F;
    const Position first = position_of(hit_at(0));
    sector_ = first.sector;
    const auto offset_of = [&](Ints k) {
      const Position hit = position_of(hit_at(k));
      const Floats cos = gather(chamber_.turn_cos, turn_to(hit.sector));
      const Floats sin = gather(chamber_.turn_sin, turn_to(hit.sector));
      return Position{hit.x * cos - hit.y * sin - first.x, hit.x * sin + hit.y * cos - first.y, hit.w, 0};
    };
    const auto length = [&](Floats x, Floats y) { return sqrt(square(x) + square(y) + least_length2); };
    const Position middle = offset_of(to_index(0.5F * to_real(count_))), last = offset_of(count_);
    const Floats chord = length(middle.x, middle.y), span = length(last.x, last.y);
    const Floats curvature = 2 * (middle.x * last.y - middle.y * last.x) /
                             (chord * span * length(last.x - middle.x, last.y - middle.y));
    const float over_bending = chamber_.bending != 0 ? 1 / chamber_.bending : 0;
    track_.x = first.x;
    track_.p[Y] = first.y;
    track_.p[W] = 0;
    track_.p[QOverPt] = -over_bending * curvature;
    // The tangent is the chord, turned back by half of the arc's angle.
    const Floats half_sin = clamp(-0.5F * chamber_.bending * track_.p[QOverPt] * chord, -1, 1);
    const Floats sin = (middle.y * sqrt(1 - square(half_sin)) - middle.x * half_sin) / chord;
    track_.p[Sin] = clamp(sin, -steepest_sin, steepest_sin);
    track_.p[Slope] = middle.w / (chord * (1 + square(half_sin) * (1.0F / 6)));
    span_ = span;
    reset_covariance();
  }

  // Wide enough to carry no weight at the end, and narrow enough to keep the first steps linear. A hit that
  // is off by d, on a leg of the length L, changes the angle by about d/L and the curvature by 8 d/L².
  FEMTO_INLINE void reset_covariance() {
    constexpr float least_angle = 0.05F, curvature_share = 0.2F, position_variance = 2;
    constexpr float offset_for_angle = 2, offset_for_curvature = 12;  // cm
    const Floats angle = least_angle + offset_for_angle / span_;
    const Floats curvature =
        curvature_share * abs(chamber_.bending * track_.p[QOverPt]) + offset_for_curvature / square(span_);
    track_.reset(position_variance, square(angle) * track_.cos2(), square(angle * (1 + abs(track_.p[Slope]))),
                 q_over_pt_variance(square(curvature), chamber_.bending));
  }

  FEMTO_INLINE Floats momentum() const {
    return sqrt((1 + square(track_.p[Slope])) / (inverse_pt2(track_.p[QOverPt], chamber_.bending) + 1e-6F));
  }
  // Hardly any slower pion gets as far as the gas.
  FEMTO_INLINE Floats usual_mass() const {
    constexpr float slowest_pion = 0.07F;  // GeV
    return select(momentum() < slowest_pion, Floats(electron_mass), Floats(pion_mass));
  }
  FEMTO_INLINE Floats ionisation(Floats mass) const {
    // The curve diverges for slow particles, and a poor momentum must not get there.
    constexpr float least_beta_gamma = 0.1F, least = 0.5F, most = 100;
    return clamp(
        relative_ionisation(max(momentum() / mass, least_beta_gamma), job_.conditions.gas.ionisation_curve),
        least, most);
  }

  // A slow kaon or proton ionises several times more than a pion, and scatters more by as much. The heavier
  // mass wins if dE/dx is above the geometric mean of the two expectations, and only where it expects more
  // than a fast particle can reach.
  FEMTO_INLINE Floats mass_by_ionisation(Floats dedx) const {
    constexpr float lightest_hadron = 0.1F, slow_ionisation = 1.7F;  // GeV, and times the minimum
    Floats mass = usual_mass();
    // The charges of points may be in any unit.
    if (!job_.grid.has_clusters || job_.conditions.gas.mip_charge == 0 || chamber_.bending == 0) return mass;
    const Floats measured = dedx / job_.conditions.gas.mip_charge;
    const Flags is_hadron = mass > lightest_hadron;
    Floats expected = ionisation(mass);
    const float heavier[] = {kaon_mass, proton_mass};
    for (const float other : heavier) {
      const Floats other_expected = ionisation(other);
      const Flags is_better =
          is_hadron & (other_expected > slow_ionisation) & (square(measured) > expected * other_expected);
      mass = select(is_better, Floats(other), mass);
      expected = other_expected;
    }
    return mass;
  }

  // Over a path l, scattering has the variance (14.1 MeV/(β p))² l/X0, with 1/(β p) = E/p². A loss dE lowers
  // p by dE E/p, and so raises q/pT by the share dE E/p². That share is capped, since it diverges as a
  // particle stops.
  FEMTO_INLINE GasEffect gas_effect(Floats mass) const {
    constexpr float most_growth = 0.003F;  // per cm
    const GasModel& gas = job_.conditions.gas;
    const Floats p2 = square(momentum()), energy2 = p2 + square(mass),
                 secant = sqrt(1 + square(track_.p[Slope]));
    return {secant * (scattering_scale2 / gas.radiation_length) * energy2 / square(p2),
            min(secant * gas.mip_energy_loss * ionisation(mass) * sqrt(energy2) / p2, most_growth)};
  }

  FEMTO_INLINE void pass_gas(Floats path, const GasEffect& gas) {
    constexpr float straggling_cm = 10;  // the loss is uncertain by a third over 100 cm
    const Floats growth = track_.p[QOverPt] * gas.q_over_pt_growth;
    track_.scatter(abs(path) * gas.angle2);
    track_.p[QOverPt] += path * growth;
    track_.variance(QOverPt) += abs(path) * straggling_cm * square(growth);
  }

  /// Returns the lanes that have a k-th hit and got there.
  FEMTO_INLINE Flags go_to_hit(int k, const GasEffect& gas) {
    const FitSlot hit = slot(k);
    Flags arrived = as_flags(count_ > k);
    for (int attempt = 0; any(arrived & (hit.sector() != sector_)); ++attempt) {
      Flags turns = arrived & (hit.sector() != sector_);
      if (attempt == 2) {
        arrived &= !turns;
        break;
      }
      const Floats cos = gather(chamber_.turn_cos, turn_to(hit.sector()));
      const Floats sin = gather(chamber_.turn_sin, turn_to(hit.sector()));
      // A track that is too steep for the next sector's frame may not be once it is nearer to the hit.
      if (attempt == 1)
        pass_gas(track_.propagate(hit.x() * cos - hit.measured(Y) * sin, chamber_.bending, turns), gas);
      track_.rotate(cos, sin, chamber_.bending, turns);
      sector_ = select(turns, hit.sector(), sector_);
    }
    pass_gas(track_.propagate(hit.x(), chamber_.bending, arrived), gas);
    return arrived;
  }

  // With hits on one side only, an outlier cannot be told from a poor start, so it is only weighted down.
  FEMTO_INLINE void filter_outwards(const GasEffect& gas) {
    constexpr float least_cos2 = 0.05F, unknown_variance = 1e4F, most_inflation = 1e4F;
    for (int k = 0; k < longest_; ++k) {
      const Flags arrived = go_to_hit(k, gas);
      const FitSlot hit = slot(k);
      const Floats pitch = hit.predicted(Y);
      const AngularVariance angular(track_, pitch, job_.conditions);
      hit.noise(Y) += angular.y;
      hit.noise(W) += angular.w;
      RowCrossing crossing{pitch, 1, crossing_sin(track_, chamber_), track_.p[Slope], 0};
      // An error along an arc, as seen in the plane of the hit's x.
      if (chamber_.circular) hit.noise(Y) *= max(1 - square(crossing.sin), least_cos2) / track_.cos2();
      if (corrects_charges()) crossing.pad_width = hit.predicted(W), crossing.drift = drift_of(hit);
      const Floats charge = hit.charge_per_cm();
      hit.charge_per_cm() =
          or_zero(arrived, corrects_charges() ? corrected_charge(charge, crossing, job_.conditions)
                                              : charge / crossing.path());
      Floats chi2 = 0;
      for (int i = Y; i <= W; ++i) {
        hit.predicted(i) = select(arrived, track_.p[i], hit.measured(i));
        hit.prediction_variance(i) = select(arrived, track_.variance(i), Floats(unknown_variance));
        chi2 += square(hit.measured(i) - track_.p[i]) / (track_.variance(i) + hit.noise(i));
      }
      const Floats inflation = clamp(chi2 * (2 / outlier_chi2), 1, most_inflation);
      track_.update(hit.measured(Y), hit.measured(W), inflation * hit.noise(Y), inflation * hit.noise(W),
                    arrived);
    }
  }

  /// Returns the number of accepted hits.
  FEMTO_INLINE Floats filter_inwards(const GasEffect& gas) {
    reset_covariance();
    Floats accepted = 0, total_chi2 = 0;
    Ints word = 0;
    for (int k = longest_ - 1; k >= 0; --k) {
      Flags is_accepted = go_to_hit(k, gas);
      const FitSlot hit = slot(k);
      Floats chi2 = 0, smoothed_chi2 = 0;
      for (int i = Y; i <= W; ++i) {
        const Floats residual = hit.measured(i) - track_.p[i];
        // The mean of two predictions with the variances V and V' moves from the first by the share
        // V/(V + V') of their difference, and has the variance V V'/(V + V').
        const Floats weight = track_.variance(i) / (track_.variance(i) + hit.prediction_variance(i));
        chi2 += square(residual) / (track_.variance(i) + hit.noise(i));
        smoothed_chi2 += square(residual - weight * (hit.predicted(i) - track_.p[i])) /
                         (weight * hit.prediction_variance(i) + hit.noise(i));
      }
      is_accepted &= smoothed_chi2 < outlier_chi2;
      track_.update(hit.measured(Y), hit.measured(W), hit.noise(Y), hit.noise(W), is_accepted);
      accepted += or_zero(is_accepted, 1);
      total_chi2 += or_zero(is_accepted, chi2);
      word += word + select(is_accepted, Ints(1), Ints(0));
      if (k % Fits::flags_per_word == 0) {
        lanes_.store(job_.fits.is_accepted[k / Fits::flags_per_word], word);
        word = 0;
      }
    }
    lanes_.store(job_.fits.chi2, total_chi2);
    chi2_ = total_chi2;
    return accepted;
  }

  FEMTO_INLINE void go_to_reference(const GasEffect& gas) {
    // A track that would turn much on the way, or get there at a steep angle, stays at its innermost hit.
    constexpr float most_turn = 0.5F, steepest_sin = 0.95F;
    const Floats turn = -chamber_.bending * track_.p[QOverPt] * (chamber_.reference_x - track_.x);
    Flags wanted = (abs(turn) < most_turn) & (abs(track_.p[Sin] + turn) < steepest_sin);
    pass_gas(track_.propagate(chamber_.reference_x, chamber_.bending, wanted), gas);
  }

  FEMTO_INLINE Flags is_sound() {
    Floats sum = chi2_ + abs(track_.x);
    Flags sound = Flags::filled(true);
    for (int i = 0; i < 5; ++i) sum += abs(track_.p[i]), sound &= track_.variance(i) > 0;
    for (const Floats element : track_.c) sum += abs(element);
    return sound & is_finite(sum);
  }

  /// They are better than none, where fewer than a quarter of a track's charges are clean.
  FEMTO_INLINE void admit_doubtful_charges() {
    Floats balance = 0;
    for (int k = 0; k < longest_; ++k)
      balance += or_zero(slot(k).charge_per_cm() > 0, 3) - or_zero(slot(k).charge_per_cm() < 0, 1);
    if (!any(balance < 0)) return;
    for (int k = 0; k < longest_; ++k) {
      Floats& charge = slot(k).charge_per_cm();
      charge = select(balance < 0, abs(charge), charge);
    }
  }

  /// The mean of the lowest 60% of the charges per cm, which leaves out the long Landau tail of hard
  /// collisions. Lanes cannot sort, so the cut is found by bisection. Before the final fit dE/dx only tells
  /// slow particles from fast ones, and a few halvings are enough.
  FEMTO_INLINE Floats truncated_mean() {
    constexpr float kept_share = 0.6F;
    constexpr int final_halvings = 9, rough_halvings = 3;
    admit_doubtful_charges();
    struct Tally {
      Floats count = 0, sum = 0;
    };
    const auto up_to = [&](Floats limit) {
      Tally tally;
      for (int k = 0; k < longest_; ++k) {
        const Floats value = slot(k).charge_per_cm();
        const Flags counts = (value > 0) & (value <= limit);
        tally.count += or_zero(counts, 1);
        tally.sum += or_zero(counts, value);
      }
      return tally;
    };
    const Tally all_hits = up_to(1e30F);
    const Floats wanted = max(floor(kept_share * all_hits.count + 0.5F), 1.0F);
    // By Markov's inequality, at most a third of the values exceed three times their mean.
    Floats low = 0, high = 3 * all_hits.sum / max(all_hits.count, 1.0F);
    for (int halving = 0; halving < (is_final() ? final_halvings : rough_halvings); ++halving) {
      const Floats middle = 0.5F * (low + high);
      const Flags is_enough = up_to(middle).count >= wanted;
      high = select(is_enough, middle, high);
      low = select(is_enough, low, middle);
    }
    const Tally below = up_to(low);
    return (below.sum + (wanted - below.count) * 0.5F * (low + high)) / wanted;
  }

  const FitLegs& job_;
  const Chamber& chamber_;
  TrackLanes lanes_;
  Ints first_, count_;
  int longest_ = 0;
  Floats w_origin_, side_start_, mirror_;
  Floats span_ = 1, sector_ = 0, chi2_ = 0, first_drift_ = 0, occupancy_ = 0;
  Filter<true> track_{};
};

}  // namespace

FEMTO_DEVICE void FitLegs::operator()(compute::Rows<float> lanes) const { LegFit(*this, lanes).run(); }
FEMTO_KERNEL(FitLegs);

}  // namespace femto::tpc
