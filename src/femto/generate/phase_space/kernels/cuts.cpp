#include "femto/generate/phase_space/kernels/cuts.hpp"

#include "femto/generate/kernels/lanes.hpp"

namespace femto::generate {
namespace {

class Observables {
 public:
  FEMTO_INLINE Observables(Rows rows, compute::Columns<const double> momenta)
      : legs_(static_cast<int>(momenta.count() / 4)) {
    for (int leg = 2; leg < legs_; ++leg) {
      const Vector p = p_[leg] = load_momentum(rows, momenta, leg);
      pt_[leg] = sqrt(p.pt2());
      rapidity_[leg] = 0.5 * log((p.e + p.z) / (p.e - p.z));
    }
  }

  FEMTO_INLINE Real operator()(const Cut& cut) const {
    using Quantity = Cut::Quantity;
    const int a = first_of(cut.legs), b = first_of(cut.legs & (cut.legs - 1));
    switch (cut.quantity) {
      case Quantity::pt:
        return b < 0 ? pt_[a] : sqrt(sum(cut.legs).pt2());
      case Quantity::energy: {
        const Vector all = sum(first_legs(legs_));
        return dot(sum(cut.legs), all) / sqrt(all.mass2());
      }
      case Quantity::mass:
        return sqrt(max(sum(cut.legs).mass2(), 0));
      case Quantity::rapidity:
        return abs(rapidity_[a]);
      case Quantity::distance:
        return distance(a, b);
      case Quantity::kt:
        return min(pt_[a], pt_[b]) * distance(a, b);
      case Quantity::lepton_kt: {
        const Real cosine = (p_[a].e * p_[b].e - dot(p_[a], p_[b])) / sqrt(p_[a].p2() * p_[b].p2());
        return min(p_[a].e, p_[b].e) * sqrt(max(2 - 2 * cosine, 0));
      }
      case Quantity::nth_pt:
        return ranked_sum(pt_, cut.legs, cut.rank, cut.rank);
      case Quantity::hardest_pt_sum:
        return ranked_sum(pt_, cut.legs, 1, cut.rank);
      case Quantity::tag_rapidity:
      case Quantity::tag_gap: {
        const Real first = ranked_sum(rapidity_, cut.legs, 1, 1),
                   second = ranked_sum(rapidity_, cut.legs, 2, 2);
        return cut.quantity == Quantity::tag_gap ? abs(first - second)
                                                 : copysign(min(abs(first), abs(second)), -first * second);
      }
      case Quantity::isolation:
        break;
    }
    return isolation(cut);
  }

 private:
  FEMTO_INLINE int first_of(LegSet legs) const {
    for (int leg = 2; leg < legs_; ++leg) {
      if (has_leg(legs, leg)) return leg;
    }
    return -1;
  }

  FEMTO_DEVICE Vector sum(LegSet legs) const {
    Vector total{0, 0, 0, 0};
    for (int leg = 2; leg < legs_; ++leg) {
      if (has_leg(legs, leg)) total = total + p_[leg];
    }
    return total;
  }

  FEMTO_DEVICE Real distance(int a, int b) const {
    const Real azimuth = atan2(p_[a].x * p_[b].y - p_[a].y * p_[b].x, p_[a].x * p_[b].x + p_[a].y * p_[b].y);
    return sqrt(square(azimuth) + square(rapidity_[a] - rapidity_[b]));
  }

  // The sum of `values` over those of the legs whose rank in pT, counted from 1, is from `first` to `last`.
  FEMTO_DEVICE Real ranked_sum(const Real* values, LegSet legs, int first, int last) const {
    Real total = 0;
    for (int leg = 2; leg < legs_; ++leg) {
      if (!has_leg(legs, leg)) continue;
      Real rank = 1;
      for (int other = 2; other < legs_; ++other) {
        if (has_leg(legs, other))
          rank += select(other < leg ? pt_[other] >= pt_[leg] : pt_[other] > pt_[leg], Real(1), Real(0));
      }
      total += select((rank >= first) & (rank <= last), values[leg], Real(0));
    }
    return total;
  }

  // Frixione's smooth isolation (hep-ph/9801442): for every r up to R, the pT within r of the photon may be
  // at most
  //   epsilon pT(photon) ((1 - cos r)/(1 - cos R))^n.
  // This returns the least epsilon that the point meets. The sum only rises at a neighbour, so those are the
  // radii to test.
  FEMTO_DEVICE Real isolation(const Cut& cut) const {
    Real distances[max_legs];
    for (int leg = 2; leg < legs_; ++leg)
      distances[leg] = has_leg(cut.legs, leg) ? distance(cut.rank, leg) : Real(2 * cut.radius);
    Real worst = 0;
    for (int leg = 2; leg < legs_; ++leg) {
      if (!has_leg(cut.legs, leg)) continue;
      Real inside = 0;
      for (int other = 2; other < legs_; ++other)
        inside += select(distances[other] <= distances[leg], pt_[other], Real(0));
      const Real allowed =
          pt_[cut.rank] * pow((1 - cos(distances[leg])) / (1 - cos(Real(cut.radius))), cut.power);
      worst = select(distances[leg] <= cut.radius, max(worst, inside / allowed), worst);
    }
    return worst;
  }

  int legs_;
  Vector p_[max_legs];
  Real pt_[max_legs];
  Real rapidity_[max_legs];
};

}  // namespace

FEMTO_DEVICE void ApplyCuts::operator()(Rows rows) const {
  const Observables observables(rows, momenta);
  Flag meets_all = rows.load(momenta[0]) > 0;  // a point outside the phase space has no energy
  Flag meets_one = Flag::filled(false);
  bool has_alternatives = false;
  for (const Cut& cut : cuts) {
    const Real value = observables(cut);
    const Flag above = value >= cut.least, below = value <= cut.most;
    const Flag meets = cut.is_veto() ? above | below : above & below;
    has_alternatives |= cut.alternative;
    if (cut.alternative) {
      meets_one |= meets;
    } else {
      meets_all &= meets;
    }
  }
  rows.store_flag(passes, has_alternatives ? meets_all & meets_one : meets_all);
}
FEMTO_KERNEL(ApplyCuts);

}  // namespace femto::generate
