#include "femto/tensor/blocks/fusion.hpp"

#include <numeric>

#include <fmt/format.h>

namespace femto::tensor {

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
