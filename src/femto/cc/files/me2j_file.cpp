// The file's loops are a; b <= a; c <= a; d <= (c == a ? b : c); J. Its orbits have no charge, and its
// elements are not normalised.

#include "femto/cc/files/me2j_file.hpp"

#include <cmath>

#include "femto/cc/files/element_reader.hpp"
#include "femto/cc/hamiltonians/oscillator.hpp"

namespace femto::cc {
namespace {

void store_isospins(const CoupledPairs& pairs, const std::array<int, 4>& orbits, int total_j,
                    const double* values, StoredElements& elements) {
  const int a = orbits[0], b = orbits[1], c = orbits[2], d = orbits[3];
  const int p = 0, n = static_cast<int>(pairs.orbits.size() / 2);  // where each charge's orbits start
  const auto store = [&](int ta, int tb, int tc, int td, double value) {
    const CoupledPairs::Place bra = pairs.place(a + ta, b + tb, total_j),
                              ket = pairs.place(c + tc, d + td, total_j);
    if (bra.sign * ket.sign != 0) elements.at(bra, ket) = bra.sign * ket.sign * value;
  };
  const double isoscalar = values[0], neutrons = values[1], isovector = values[2], protons = values[3];
  const double norm = std::sqrt((1 + (a == b)) * (1 + (c == d)));
  store(p, p, p, p, protons / norm);
  store(n, n, n, n, neutrons / norm);
  for (const auto& [one, other] : {std::pair(p, n), {n, p}}) {
    store(one, other, one, other, (isovector + isoscalar) / 2);
    store(one, other, other, one, (isovector - isoscalar) / 2);
  }
}

}  // namespace

CoupledOperator read_me2j(const ForceFile& file, int emax, Progress& progress) {
  CoupledOperator force(oscillator_pairs(emax));
  StoredElements elements(*force.pairs);
  const std::vector<Orbit> orbits = oscillator_orbits(emax, false);
  const auto is_listed = [&](int a, int b) {
    return file.limits.allows(orbits[a].quanta(), orbits[b].quanta());
  };
  ElementReader reader(file, "two-body force", progress);
  for (int a = 0; a < std::ssize(orbits); ++a) {
    for (int b = 0; b <= a && is_listed(a, b); ++b) {
      for (int c = 0; c <= a; ++c) {
        for (int d = 0; d <= (c == a ? b : c) && is_listed(c, d); ++d) {
          if ((orbits[a].l + orbits[b].l + orbits[c].l + orbits[d].l) % 2 != 0) continue;
          const int ja = orbits[a].twice_j, jb = orbits[b].twice_j, jc = orbits[c].twice_j,
                    jd = orbits[d].twice_j;
          for (int j = std::max(std::abs(ja - jb), std::abs(jc - jd)); j <= std::min(ja + jb, jc + jd);
               j += 2)
            store_isospins(*force.pairs, {a, b, c, d}, j / 2, reader.read(two_body_isospins).data(),
                           elements);
        }
      }
    }
  }
  reader.finish();
  force.two_body = std::move(elements).release();
  return force;
}

}  // namespace femto::cc
