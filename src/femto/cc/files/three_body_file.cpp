// The loops of the two layouts, which skip the cases of odd total l:
//   NO2B  a; b <= a; c;      d <= a; e <= d;                f with c's l and j;           K
//   me3j  a; b <= a; c <= b; d <= a; e <= (d == a ? b : d); f <= (de == ab ? c : e); Jab; Jde; J

#include "femto/cc/files/three_body_file.hpp"

#include <map>

#include "femto/cc/files/element_reader.hpp"
#include "femto/cc/hamiltonians/angular_momentum.hpp"
#include "femto/cc/hamiltonians/oscillator.hpp"

namespace femto::cc {
namespace {

using OrbitTriple = std::array<int, 3>;
using TakeElements = std::function<void(const SpectatorElements&)>;

// The doubled angular momenta from `low` to `high`.
struct MomentumRange {
  int low, high;

  static MomentumRange of_sum(int twice_a, int twice_b) {
    return {std::abs(twice_a - twice_b), twice_a + twice_b};
  }
  MomentumRange operator&(const MomentumRange& other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  int size() const { return high < low ? 0 : (high - low) / 2 + 1; }
  int index(int twice_j) const { return (twice_j - low) / 2; }
};

// A state with one of its nucleons apart, as a sum of those with the last one apart:
//   |(ba)X, c> = (-1)^(ja+jb-X) |(ab)X, c>      |(ac)Y, b> = sum_X recoupling(a, c, b, Y, X, J) |(ab)X, c>
// It serves for the isospins too. Antisymmetry adds a sign for each exchange.
class SpectatorChange {
 public:
  SpectatorChange(const OrbitTriple& twice_j, int apart)
      : pair(MomentumRange::of_sum(twice_j[apart == 0], twice_j[apart == 2 ? 1 : 2])),
        old_(MomentumRange::of_sum(twice_j[0], twice_j[1])),
        totals_((twice_j[0] + twice_j[1] + twice_j[2] + 1) / 2) {
    const auto [a, b, c] = twice_j;
    for (int x = old_.low; x <= old_.high; x += 2) {
      for (int total = 1; total <= a + b + c; total += 2) {
        for (int y = pair.low; y <= pair.high; y += 2) {
          table_.push_back(apart == 2   ? x == y
                           : apart == 1 ? recoupling(a, c, b, y, x, total)
                                        : phase_of(a + b - x) * recoupling(b, c, a, y, x, total));
        }
      }
    }
  }

  /// For each Y of `pair`.
  const double* at(int twice_x, int twice_total) const {
    return &table_[(old_.index(twice_x) * totals_ + twice_total / 2) * pair.size()];
  }

  MomentumRange pair;

 private:
  MomentumRange old_;
  int totals_;
  std::vector<double> table_;
};

class ThreeBodyReader {
 public:
  ThreeBodyReader(const ForceFile& file, const WantedElements& wanted, std::string_view task,
                  Progress& progress, const TakeElements& take)
      : limits_(file.limits),
        wanted_(wanted),
        orbits_(oscillator_orbits(limits_.emax, false)),
        reader_(file, task, progress),
        take_(take) {
    for (const Orbit& orbit : orbits_) {
      std::vector<int>& alike = alike_.emplace_back();
      for (int f = 0; f < std::ssize(orbits_); ++f) {
        if (orbits_[f].mixes_with(orbit)) alike.push_back(f);
      }
    }
  }

  void read(ForceLayout layout) {
    const auto count = static_cast<int>(orbits_.size());
    // No later orbit is in a wanted triple.
    for (int a = 0; a < count && orbits_[a].quanta() <= std::min(wanted_.emax, wanted_.e3max); ++a) {
      for (int b = 0; b <= a; ++b) {
        for (int c = 0; c < (layout == ForceLayout::no2b ? count : b + 1) && is_listed({a, b, c}); ++c)
          layout == ForceLayout::no2b ? read_no2b_row({a, b, c}) : read_me3j_row({a, b, c});
      }
    }
    reader_.finish();
  }

 private:
  int j(int orbit) const { return orbits_[orbit].twice_j; }
  int total_l(const OrbitTriple& triple) const {
    return orbits_[triple[0]].l + orbits_[triple[1]].l + orbits_[triple[2]].l;
  }
  bool is_within(const FileLimits& limits, const OrbitTriple& triple) const {
    return limits.allows(orbits_[triple[0]].quanta(), orbits_[triple[1]].quanta(),
                         orbits_[triple[2]].quanta());
  }
  bool is_listed(const OrbitTriple& triple) const { return is_within(limits_, triple); }
  bool is_wanted(const OrbitTriple& triple) const {
    return is_within({wanted_.emax, 2 * wanted_.emax, wanted_.e3max}, triple);
  }

  bool may_stand_apart(const OrbitTriple& triple, int place) const {
    return wanted_.is_spectator[triple[place]] && wanted_.is_paired[triple[(place + 1) % 3]] &&
           wanted_.is_paired[triple[(place + 2) % 3]];
  }

  void read_no2b_row(const OrbitTriple& bra) {
    const auto [a, b, c] = bra;
    const bool wants_row = is_wanted(bra) && may_stand_apart(bra, 2);
    for (int d = 0; d <= a; ++d) {
      for (int e = 0; e <= d && is_listed({d, e, alike_[c][0]}); ++e) {
        const MomentumRange k = MomentumRange::of_sum(j(a), j(b)) & MomentumRange::of_sum(j(d), j(e));
        if ((total_l(bra) + total_l({d, e, c})) % 2 != 0 || k.size() == 0) continue;
        for (const int f : alike_[c]) {
          const OrbitTriple ket{d, e, f};
          if (!is_listed(ket)) break;
          // Where d = a, the file has both a block and its transpose.
          if (wants_row && is_wanted(ket) && may_stand_apart(ket, 2) && ket <= bra) {
            take_({a, b, c, d, e, f, k.low / 2, reader_.read(k.size() * three_body_isospins)});
          } else {
            reader_.skip(k.size() * three_body_isospins);
          }
        }
      }
    }
  }

  void read_me3j_row(const OrbitTriple& bra) {
    const auto [a, b, c] = bra;
    for (int d = 0; d <= a; ++d) {
      for (int e = 0; e <= (d == a ? b : d); ++e) {
        for (int f = 0; f <= (d == a && e == b ? c : e) && is_listed({d, e, f}); ++f) {
          if ((total_l(bra) + total_l({d, e, f})) % 2 == 0) read_me3j_block(bra, {d, e, f});
        }
      }
    }
  }

  // Calls `visit(Jab, Jde, the range of J)` in the file's order.
  void for_couplings(const OrbitTriple& bra, const OrbitTriple& ket, const auto& visit) const {
    const MomentumRange left = MomentumRange::of_sum(j(bra[0]), j(bra[1])),
                        right = MomentumRange::of_sum(j(ket[0]), j(ket[1]));
    for (int x = left.low; x <= left.high; x += 2) {
      for (int y = right.low; y <= right.high; y += 2)
        visit(x, y, MomentumRange::of_sum(x, j(bra[2])) & MomentumRange::of_sum(y, j(ket[2])));
    }
  }

  void read_me3j_block(const OrbitTriple& bra, const OrbitTriple& ket) {
    std::size_t count = 0;
    for_couplings(bra, ket,
                  [&](int, int, MomentumRange totals) { count += totals.size() * three_body_isospins; });
    std::span<const double> block;
    // Of like orbits, only the last stands apart.
    const auto stands_apart = [&](const OrbitTriple& triple, int place) {
      return may_stand_apart(triple, place) && (place == 2 || triple[place] != triple[place + 1]);
    };
    for (int places = 0; places < 9 && count > 0 && is_wanted(bra) && is_wanted(ket); ++places) {
      const int left = places / 3, right = places % 3;
      if (!stands_apart(bra, left) || !stands_apart(ket, right) ||
          !orbits_[bra[left]].mixes_with(orbits_[ket[right]]) || (bra == ket && right < left))
        continue;
      if (block.empty()) block = reader_.read(count);
      take_apart(bra, left, ket, right, block);
    }
    if (block.empty()) reader_.skip(count);
  }

  const SpectatorChange& change(const OrbitTriple& twice_j, int apart) {
    return changes_.try_emplace({twice_j[0], twice_j[1], twice_j[2], apart}, twice_j, apart).first->second;
  }

  void take_apart(const OrbitTriple& bra, int left, const OrbitTriple& ket, int right,
                  std::span<const double> block) {
    const SpectatorChange &of_bra = change({j(bra[0]), j(bra[1]), j(bra[2])}, left),
                          &of_ket = change({j(ket[0]), j(ket[1]), j(ket[2])}, right);
    const MomentumRange k = of_bra.pair & of_ket.pair;
    if (k.size() == 0) return;
    sums_.assign(k.size() * three_body_isospins, 0);
    const double* element = block.data();
    for_couplings(bra, ket, [&](int x, int y, MomentumRange totals) {
      for (int total = totals.low; total <= totals.high; total += 2, element += three_body_isospins) {
        const double *const from_bra = of_bra.at(x, total) + of_bra.pair.index(k.low), *const from_ket =
                                                                                           of_ket.at(y,
                                                                                                     total) +
                                                                                           of_ket.pair.index(
                                                                                               k.low);
        for (int i = 0; i < k.size(); ++i) {
          const double weight = (total + 1) * from_bra[i] * from_ket[i];
          for (int t = 0; t < three_body_isospins; ++t)
            sums_[i * three_body_isospins + t] += weight * element[t];
        }
      }
    });

    // The first four isospins are a matrix (Tab, Tde) at T = 1/2. The last is symmetric in all three
    // nucleons.
    const SpectatorChange &isospin_of_bra = change({1, 1, 1}, left),
                          &isospin_of_ket = change({1, 1, 1}, right);
    const int sign = (left == 1) != (right == 1) ? -1 : 1;
    for (auto values = sums_.begin(); values != sums_.end(); values += three_body_isospins) {
      std::array<double, three_body_isospins> turned{0, 0, 0, 0, sign * values[4]};
      for (int to = 0; to < 4; ++to) {
        for (int from = 0; from < 4; ++from)
          turned[to] += sign * isospin_of_bra.at(from / 2 * 2, 1)[to / 2] *
                        isospin_of_ket.at(from % 2 * 2, 1)[to % 2] * values[from];
      }
      std::ranges::copy(turned, values);
    }
    take_({bra[left == 0], bra[left == 2 ? 1 : 2], bra[left], ket[right == 0], ket[right == 2 ? 1 : 2],
           ket[right], k.low / 2, sums_});
  }

  FileLimits limits_;
  const WantedElements& wanted_;
  std::vector<Orbit> orbits_;
  std::vector<std::vector<int>> alike_;  // the orbits with each one's l and j
  ElementReader reader_;
  const TakeElements& take_;
  std::map<std::array<int, 4>, SpectatorChange> changes_;
  std::vector<double> sums_;
};

}  // namespace

void read_three_body(const ForceFile& file, const WantedElements& wanted, std::string_view task,
                     Progress& progress, const TakeElements& take) {
  ThreeBodyReader(file, wanted, task, progress, take).read(file.layout);
}

}  // namespace femto::cc
