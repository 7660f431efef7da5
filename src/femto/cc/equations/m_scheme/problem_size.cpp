#include "femto/cc/equations/m_scheme/problem_size.hpp"

#include <algorithm>

#include "femto/tensor/blocks/charge_table.hpp"

namespace femto::cc {
namespace {

// How many states, or pairs of them, have each charge.
struct Census {
  void add(const Charge& charge, double count) {
    const std::uint32_t number = table.add(charge);
    counts.resize(table.size());
    counts[number] += count;
  }
  const Charge& charge(std::size_t number) const { return table.charges()[number]; }

  tensor::ChargeTable table;
  std::vector<double> counts;
};

Census census_of(const tensor::Space& space, int sign) {
  Census census;
  for (const Charge& state : space.states) census.add(tensor::reduced(sign, state, space.moduli), 1);
  return census;
}

// Calls `visit(charge, count)` for the pairs with a state of each or, within one census, for those in order.
void visit_pairs(const Census& one, const Census& other, const Charge& moduli, const auto& visit) {
  const bool is_same = &one == &other;
  for (std::size_t i = 0; i < one.counts.size(); ++i) {
    for (std::size_t j = is_same ? i : 0; j < other.counts.size(); ++j) {
      visit(tensor::add_reduced(one.charge(i), other.charge(j), moduli),
            one.counts[i] * (is_same && i == j ? (one.counts[i] - 1) / 2 : other.counts[j]));
    }
  }
}

Census pairs_of(const Census& one, const Census& other, const Charge& moduli) {
  Census pairs;
  visit_pairs(one, other, moduli, [&](const Charge& charge, double count) {
    if (count > 0) pairs.add(charge, count);
  });
  return pairs;
}

// The pairs within one census, for the charges that `pairs` already has.
void count_pairs(const Census& census, const Charge& moduli, Census& pairs) {
  if (2 * pairs.counts.size() >= census.counts.size()) {
    return visit_pairs(census, census, moduli, [&](const Charge& charge, double count) {
      if (const std::uint32_t found = pairs.table.find(charge); found != tensor::ChargeTable::absent)
        pairs.counts[found] += count;
    });
  }
  for (std::size_t i = 0; i < census.counts.size(); ++i) {
    const Charge without = tensor::add_charges({}, -1, census.charge(i), moduli);
    for (std::size_t channel = 0; channel < pairs.counts.size(); ++channel) {
      const std::uint32_t j = census.table.find(tensor::add_reduced(pairs.charge(channel), without, moduli));
      if (j != tensor::ChargeTable::absent)
        pairs.counts[channel] += census.counts[i] * (census.counts[j] - (i == j)) / 2;
    }
  }
}

// The elements between the members of two censuses.
double elements_between(const Census& rows, const Census& columns) {
  double sum = 0;
  for (std::size_t i = 0; i < rows.counts.size(); ++i) {
    if (const std::uint32_t found = columns.table.find(rows.charge(i)); found != tensor::ChargeTable::absent)
      sum += rows.counts[i] * columns.counts[found];
  }
  return sum;
}

}  // namespace

ProblemSize::ProblemSize(const Partition& partition, const Config& config)
    : holes(static_cast<double>(partition.holes->states.size())),
      particles(static_cast<double>(partition.particles->states.size())) {
  const Charge& moduli = partition.holes->moduli;
  const Census o = census_of(*partition.holes, 1), v = census_of(*partition.particles, 1);
  singles = elements_between(o, v);
  fock = elements_between(o, o) + 2 * singles + elements_between(v, v);
  if (config.method == Method::reference) return;
  // Tuples of three states are numbered in 32 bits.
  if (holes * particles * std::max(holes, particles) >= 0x1p32) {
    throw InputError("the basis is too large: holes x particles x the larger of the two must be below 2^32");
  }

  const Census oo = pairs_of(o, o, moduli), rings = pairs_of(o, census_of(*partition.particles, -1), moduli);
  const bool has_odd_blocks = config.triples || (singles > 0 && config.method == Method::ccsd);
  const Census ov = has_odd_blocks ? pairs_of(o, v, moduli) : Census();
  Census vv;
  for (const Census* wanted : {&oo, &ov}) {
    for (const Charge& charge : wanted->table.charges()) vv.add(charge, 0);
  }
  count_pairs(v, moduli, vv);
  for (std::size_t channel = 0; channel < oo.counts.size(); ++channel)
    vvvv += vv.counts[channel] * vv.counts[channel];
  for (const double count : vv.counts) widest_channel = std::max(widest_channel, count);
  doubles = elements_between(oo, vv);
  oooo = elements_between(oo, oo);
  ooov = elements_between(oo, ov);
  ovvo = elements_between(rings, rings);
  channels = static_cast<double>(oo.counts.size() + rings.counts.size());
  ovvv = elements_between(ov, vv);
}

// In words of eight bytes. A regrouping's list takes half a word for each element of its larger side.
double ProblemSize::bytes(const Config& config, bool makes_ladder, int ranks, int threads) const {
  constexpr double program = 4e6, each_thread = 1e6, each_channel = 128;
  double whole = program + each_thread * threads + fock, shared = 0;
  if (config.method >= Method::mbpt2) {
    whole += 12 * holes * particles + particles * particles / 16;  // lists of pairs
    shared += 3 * doubles;
  }
  if (config.method >= Method::ccd) {
    const bool has_singles = singles > 0 && config.method == Method::ccsd;
    const double history = std::max(config.diis, 1), unpacked = has_singles ? 2 * ovvv : 0;
    const double lists = 8 * doubles + (has_singles ? 8 * doubles + 3 * ovvv + 4 * ooov + ovvo : 0);
    const double workspace = std::max(8 * doubles, unpacked + ovvo);
    shared += (1 + history) * doubles + 3 * oooo + 2 * ovvo + (makes_ladder ? 0 : vvvv);
    if (has_singles) shared += 3 * doubles + 3 * ooov + ovvv;
    // Among ranks there are lists for both ends of a message, and copies of it on the way.
    shared += ranks > 1 ? 2 * lists + 5 * workspace : lists + workspace;
    whole += each_channel * channels + 2 * doubles + (config.checkpoint.empty() ? 0 : 2 * doubles);
  }
  if (config.triples) {
    whole += ovvv + 6 * doubles + ooov + particles * particles + 2.0 * threads * particles * widest_channel +
             holes * holes * holes / 4;
  }
  return sizeof(double) * (whole + shared / ranks);
}

}  // namespace femto::cc
