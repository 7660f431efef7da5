#include "femto/tensor/blocks/fusion.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "femto/tensor/blocks/charge_table.hpp"

namespace femto::tensor {
namespace {

// Lists tuples in the order of their numbers, at a cost for each beginning and not for each tuple.
class TupleSearch {
 public:
  struct Found {
    std::uint32_t channel, tuple;
  };

  TupleSearch(const std::vector<Leg>& legs, const std::vector<bool>& ascends,
              const std::vector<Charge>* wanted)
      : ascends_(ascends), moduli_(legs[0].space->moduli), takes_all_(wanted == nullptr) {
    for (const Leg& leg : legs) {
      std::vector<Charge>& signed_charges = charges_.emplace_back();
      for (const Charge& state : leg.space->states)
        signed_charges.push_back(reduced(leg.sign, state, moduli_));
    }
    if (wanted != nullptr) {
      for (const Charge& charge : *wanted) channels.add(add_charges({}, 1, charge, moduli_));
      solves_last_ = channels.size() <= charges_.back().size();
    }
    if (solves_last_) {
      for (const Charge& charge : channels.charges()) owed_.push_back(add_charges({}, -1, charge, moduli_));
      for (std::uint32_t state = 0; state < charges_.back().size(); ++state) {
        const std::uint32_t sector = last_sectors_.add(reduced(-1, charges_.back()[state], moduli_));
        last_states_.resize(last_sectors_.size());
        last_states_[sector].push_back(state);
      }
    }
    extend(0, 0, {}, 0);
  }

  ChargeTable channels;
  std::vector<Found> found;

 private:
  void extend(std::size_t leg, std::uint32_t tuple, const Charge& charge, std::uint32_t previous) {
    const auto extent = static_cast<std::uint32_t>(charges_[leg].size());
    const std::uint32_t least = ascends_[leg] ? previous + 1 : 0;
    const bool is_last = leg + 1 == charges_.size();
    if (is_last && solves_last_) {
      for (std::uint32_t channel = 0; channel < owed_.size(); ++channel) {
        const std::uint32_t sector = last_sectors_.find(add_reduced(charge, owed_[channel], moduli_));
        if (sector == ChargeTable::absent) continue;
        for (const std::uint32_t state : last_states_[sector]) {
          if (state >= least) found.push_back({channel, tuple * extent + state});
        }
      }
      return;
    }
    for (std::uint32_t state = least; state < extent; ++state) {
      const Charge sum = add_reduced(charge, charges_[leg][state], moduli_);
      if (!is_last) {
        extend(leg + 1, tuple * extent + state, sum, state);
      } else if (const auto channel = takes_all_ ? channels.add(sum) : channels.find(sum);
                 channel != ChargeTable::absent) {
        found.push_back({channel, tuple * extent + state});
      }
    }
  }

  const std::vector<bool>& ascends_;
  Charge moduli_;
  bool takes_all_, solves_last_ = false;
  std::vector<std::vector<Charge>> charges_;
  // With few channels, the last leg's states are looked up by the charge that each channel still needs.
  std::vector<Charge> owed_;
  ChargeTable last_sectors_;
  std::vector<std::vector<std::uint32_t>> last_states_;
};

}  // namespace

Fusion::Fusion(std::vector<Leg> fused, const std::vector<bool>& ascends, const std::vector<Charge>* wanted)
    : legs(std::move(fused)), first{0} {
  double count = 1;
  for (const Leg& leg : legs) count *= static_cast<double>(leg.extent());
  if (count >= 0x1p32) {
    throw OutOfMemory(fmt::format("a group of {} legs has {:.3g} tuples of states, too many to number",
                                  legs.size(), count));
  }
  if (legs.empty()) {
    if (wanted == nullptr || std::ranges::count(*wanted, Charge{}) > 0) *this = Fusion(std::vector<Leg>());
    return;
  }
  const TupleSearch search(legs, ascends, wanted);
  std::vector<std::uint32_t> next(search.channels.size());
  for (const TupleSearch::Found& found : search.found) ++next[found.channel];
  for (std::size_t i = 0; i < next.size(); ++i) {
    if (next[i] == 0) continue;
    channels.emplace(search.channels.charges()[i], channels.size());
    const std::uint32_t start = first.back();
    first.push_back(start + std::exchange(next[i], start));
  }
  tuples.resize(search.found.size());
  for (const TupleSearch::Found& found : search.found) tuples[next[found.channel]++] = found.tuple;
}

std::vector<std::int32_t> Fusion::states_of(std::uint32_t channel, std::int64_t start,
                                            std::int64_t count) const {
  std::vector<std::int32_t> states(legs.size() * count);
  if (legs.empty()) return states;
  // What remains of each number after the later legs' states is the first leg's.
  auto* const rest = reinterpret_cast<std::uint32_t*>(states.data());
  std::copy_n(&tuples[first[channel] + start], count, rest);
  for (std::size_t leg = legs.size() - 1; leg > 0; --leg) {
    const auto extent = static_cast<std::uint32_t>(legs[leg].extent());
    for (std::int64_t i = 0; i < count; ++i) {
      const std::uint32_t number = rest[i];
      rest[i] = number / extent;
      states[leg * count + i] = static_cast<std::int32_t>(number % extent);
    }
  }
  return states;
}

Charge Fusion::charge_of(std::uint32_t tuple) const {
  Charge sum{};
  decode(tuple, [&](std::size_t leg, std::uint32_t state) {
    sum = add_charges(sum, legs[leg].sign, legs[leg].space->states[state], legs[leg].space->moduli);
  });
  return sum;
}

Fusion::Fusion(std::vector<Leg> fused) : legs(std::move(fused)), channels{{Charge{}, 0}}, places(1) {
  double count = 1;
  for (const Leg& leg : legs) count *= static_cast<double>(std::max<std::int64_t>(leg.extent(), 1));
  if (count > 0x1p31 || 20 * count > static_cast<double>(available_memory())) {
    throw OutOfMemory(
        fmt::format("a group of {} legs has {:.3g} tuples of states, too many to list", legs.size(), count));
  }

  // A leg at a time, so that charges are added for each channel and state, and not for each tuple.
  for (const Leg& leg : legs) {
    const std::vector<Charge>& states = leg.space->states;
    std::map<Charge, std::uint32_t> longer;
    std::vector<std::uint32_t> next(channels.size() * states.size());
    for (const auto& [charge, channel] : channels) {
      std::uint32_t* const row = next.data() + channel * states.size();
      for (std::size_t i = 0; i < states.size(); ++i) {
        row[i] =
            i > 0 && states[i] == states[i - 1]
                ? row[i - 1]
                : longer
                      .try_emplace(add_charges(charge, leg.sign, states[i], leg.space->moduli), longer.size())
                      .first->second;
      }
    }
    std::vector<TuplePlace> extended;
    extended.reserve(places.size() * states.size());
    for (const TuplePlace& place : places) {
      for (std::size_t i = 0; i < states.size(); ++i)
        extended.push_back({next[place.channel * states.size() + i], 0});
    }
    places = std::move(extended);
    channels = std::move(longer);
  }

  first.assign(channels.size() + 1, 0);
  for (TuplePlace& place : places) place.position = first[place.channel + 1]++;
  std::partial_sum(first.begin(), first.end(), first.begin());
  tuples.resize(places.size());
  for (std::uint32_t i = 0; i < places.size(); ++i) tuples[first[places[i].channel] + places[i].position] = i;
}

}  // namespace femto::tensor
