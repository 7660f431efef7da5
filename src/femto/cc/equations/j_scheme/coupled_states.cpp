#include "femto/cc/equations/j_scheme/coupled_states.hpp"

#include <map>
#include <numbers>

namespace femto::cc {
namespace {

// Two nucleons in one orbit have only even J.
bool is_forbidden_pair(const OrbitSpace::Sector& both, int twice_j) {
  return both.size == 1 && exchange_sign(both.numbers.twice_j, both.numbers.twice_j, twice_j) < 0;
}

}  // namespace

OrbitSpace::OrbitSpace(const std::vector<Orbit>& all, const std::vector<bool>& is_filled, bool filled) {
  std::map<QuantumNumbers, std::vector<int>> alike;
  for (int a = 0; a < std::ssize(all); ++a) {
    if (is_filled[a] == filled) alike[{all[a].twice_j, all[a].l % 2, all[a].is_proton}].push_back(a);
  }
  for (const auto& [numbers, members] : alike) {
    const int count = static_cast<int>(members.size()),
              pieces = (count + largest_sector - 1) / largest_sector;
    for (int piece = 0, start = static_cast<int>(orbits.size()); piece < pieces; ++piece)
      sectors.push_back(
          {numbers, start + count * piece / pieces, count * (piece + 1) / pieces - count * piece / pieces});
    orbits.insert(orbits.end(), members.begin(), members.end());
  }
}

std::set<QuantumNumbers> LegGroup::channels(int side) const {
  std::set<QuantumNumbers> totals{{0, 0, 0}}, next;
  const auto add = [&](const QuantumNumbers& total, const OrbitSpace::Sector& sector, int sign,
                       bool is_twin) {
    const auto [twice_j, parity, charge] = sector.numbers;
    for (int sum = std::abs(total.twice_j - twice_j); sum <= total.twice_j + twice_j; sum += 2) {
      if (!is_twin || !is_forbidden_pair(sector, sum))
        next.insert({sum, total.parity ^ parity, total.charge + side * sign * charge});
    }
  };
  for (std::size_t leg = is_packed ? 1 : 0; leg < legs.size(); ++leg, totals = std::exchange(next, {})) {
    const auto& [space, sign] = legs[leg];
    for (const OrbitSpace::Sector& sector : space->sectors) {
      if (is_packed && leg == 1) {
        for (const OrbitSpace::Sector& first : space->sectors)
          add({first.numbers.twice_j, first.numbers.parity, side * sign * first.numbers.charge}, sector, sign,
              &first == &sector);
      } else {
        for (const QuantumNumbers& total : totals) add(total, sector, sign, false);
      }
    }
  }
  return totals;
}

CoupledStates::CoupledStates(LegGroup given, int side, std::span<const QuantumNumbers> channels)
    : group(std::move(given)), by_block(channels.size()), sizes(channels.size()) {
  std::map<std::array<int, 2>, std::vector<int>> blocks;  // by parity and charge, and then by 2J
  for (int block = 0; const auto& [twice_j, parity, charge] : channels) {
    std::vector<int>& of_j = blocks[{parity, charge}];
    of_j.resize(std::max<std::size_t>(of_j.size(), twice_j + 1), -1);
    of_j[twice_j] = block++;
  }
  std::size_t tuples = 1;
  for (const LegGroup::Leg& leg : group.legs) tuples *= leg.space->sectors.size();
  for (std::size_t tuple = 0; tuple < tuples; ++tuple) {
    starts_.push_back(static_cast<std::uint32_t>(multiplets_.size()));
    Multiplet multiplet{};
    int parity = 0, charge = 0, size = 1;
    for (std::size_t leg = group.legs.size(), rest = tuple; leg-- > 0;) {
      const std::size_t count = group.legs[leg].space->sectors.size();
      multiplet.sectors[leg] = static_cast<std::uint16_t>(std::exchange(rest, rest / count) % count);
      const OrbitSpace::Sector& own = sector(multiplet.sectors, leg);
      parity ^= own.numbers.parity;
      charge += side * group.legs[leg].sign * own.numbers.charge;
      size *= own.size;
    }
    const auto found = blocks.find({parity, charge});
    if (found != blocks.end() && !(group.is_packed && multiplet.sectors[0] > multiplet.sectors[1]))
      add_couplings(multiplet, 0, found->second, size);
  }
  starts_.push_back(static_cast<std::uint32_t>(multiplets_.size()));
}

void CoupledStates::add_couplings(Multiplet& multiplet, std::size_t leg, std::span<const int> block_of_j,
                                  int size) {
  const int so_far = leg == 0 ? 0 : multiplet.couplings[leg - 1];
  if (leg == group.legs.size()) {
    if (so_far >= std::ssize(block_of_j) || block_of_j[so_far] < 0) return;
    multiplet.block = block_of_j[so_far];
    multiplet.first = std::exchange(sizes[multiplet.block], sizes[multiplet.block] + size);
    multiplets_.push_back(multiplet);
    by_block[multiplet.block].push_back(multiplet);
    return;
  }
  const OrbitSpace::Sector& own = sector(multiplet.sectors, leg);
  const bool is_twin = leg == 1 && group.is_packed && multiplet.sectors[0] == multiplet.sectors[1];
  for (int sum = std::abs(so_far - own.numbers.twice_j); sum <= so_far + own.numbers.twice_j; sum += 2) {
    multiplet.couplings[leg] = static_cast<std::uint8_t>(sum);
    if (!is_twin || !is_forbidden_pair(own, sum)) add_couplings(multiplet, leg + 1, block_of_j, size);
  }
}

std::span<const CoupledStates::Multiplet> CoupledStates::multiplets_of(const Sectors& sectors) const {
  std::size_t tuple = 0;
  for (std::size_t leg = 0; leg < group.legs.size(); ++leg)
    tuple = tuple * group.legs[leg].space->sectors.size() + sectors[leg];
  return std::span(multiplets_).subspan(starts_[tuple], starts_[tuple + 1] - starts_[tuple]);
}

CoupledStates::PairPlace CoupledStates::place_of_pair(int first, int second, int twice_j) const {
  const bool is_turned = group.is_packed && first > second;
  const Sectors stored{static_cast<std::uint16_t>(is_turned ? second : first),
                       static_cast<std::uint16_t>(is_turned ? first : second)};
  for (const Multiplet& multiplet : multiplets_of(stored)) {
    if (multiplet.couplings[1] != twice_j) continue;
    const double factor = group.is_packed && first != second ? 1 / std::numbers::sqrt2 : 1;
    const OrbitSpace::Sector &outer = sector(stored, 0), &inner = sector(stored, 1);
    if (!is_turned) return {multiplet.block, multiplet.first, {inner.size, 1}, factor};
    return {multiplet.block,
            multiplet.first,
            {1, inner.size},
            factor * exchange_sign(outer.numbers.twice_j, inner.numbers.twice_j, twice_j)};
  }
  return {};
}

std::vector<CoupledStates::State> CoupledStates::states_of(std::size_t block) const {
  std::vector<State> states;
  states.reserve(sizes[block]);
  for (const auto& [sectors, couplings, own_block, first] : by_block[block]) {
    int size = 1;
    for (std::size_t leg = 0; leg < group.legs.size(); ++leg) size *= sector(sectors, leg).size;
    for (int i = 0; i < size; ++i) {
      State& state = states.emplace_back(
          State{{}, group.is_packed && sectors[0] != sectors[1] ? std::numbers::sqrt2 : 1});
      for (std::size_t leg = group.legs.size(), rest = i; leg-- > 0;) {
        const OrbitSpace::Sector& own = sector(sectors, leg);
        state.orbits[leg] =
            group.legs[leg].space->orbits[own.first + std::exchange(rest, rest / own.size) % own.size];
      }
      if (group.is_packed && state.orbits[0] == state.orbits[1] &&
          exchange_sign(couplings[0], couplings[0], couplings[1]) < 0)
        state.weight = 0;
    }
  }
  return states;
}

}  // namespace femto::cc
