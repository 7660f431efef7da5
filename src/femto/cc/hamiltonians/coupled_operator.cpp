#include "femto/cc/hamiltonians/coupled_operator.hpp"

#include <cmath>
#include <map>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::cc {

std::string Orbit::name() const {
  constexpr std::string_view letters = "spdfghijklmnoqrtuvwxy";
  return fmt::format("{}{}{}", n, l >= 0 && l < std::ssize(letters) ? letters[l] : '?', twice_j);
}

void Orbit::validate() const {
  if (n < 0 || n > max_n || l < 0 || l > max_l)
    throw InputError(fmt::format("an orbit has n from 0 to {} and l from 0 to {}", max_n, max_l));
  if (twice_j < 1 || (twice_j != 2 * l - 1 && twice_j != 2 * l + 1))
    throw InputError(fmt::format("an orbit with l = {} cannot have 2j = {}", l, twice_j));
}

CoupledPairs::CoupledPairs(std::vector<Orbit> given) : orbits(std::move(given)) {
  const int count = static_cast<int>(orbits.size());
  for (const Orbit& orbit : orbits) j_count_ = std::max(j_count_, orbit.twice_j + 1);
  places_.resize(orbits.size() * count * j_count_);
  std::map<std::array<int, 3>, int> numbers;
  for (int a = 0; a < count; ++a) {
    for (int b = a; b < count; ++b) {
      const Orbit &first = orbits[a], &second = orbits[b];
      const int highest = (first.twice_j + second.twice_j) / 2;
      for (int j = std::abs(first.twice_j - second.twice_j) / 2; j <= highest; j += a == b ? 2 : 1) {
        const std::array key{j, (first.l + second.l) % 2, first.is_proton + second.is_proton};
        const auto [entry, is_new] = numbers.try_emplace(key, channels.size());
        if (is_new) channels.push_back({key[0], key[1], key[2]});
        auto& members = channels[entry->second].pairs;
        const int position = static_cast<int>(members.size());
        members.push_back({a, b});
        places_[(b * count + a) * j_count_ + j] = {entry->second, position, (highest - j) % 2 == 0 ? -1 : 1};
        places_[(a * count + b) * j_count_ + j] = {entry->second, position, 1};
      }
    }
  }
}

StoredElements::StoredElements(const CoupledPairs& pairs) {
  std::size_t size = 0;
  for (const CoupledPairs::Channel& channel : pairs.channels) {
    starts_.push_back(size);
    size += channel.pairs.size() * (channel.pairs.size() + 1) / 2;
  }
  constexpr std::size_t tables = 2;  // the force, and its momenta or its three-body part
  if (tables * size * sizeof(double) > available_memory()) {
    throw InputError(
        fmt::format("the basis is too large for memory: the elements of {} orbits need {:.3g} GB",
                    pairs.orbits.size(), static_cast<double>(tables * size * sizeof(double)) / 1e9));
  }
  values_.resize(size);
}

PairElements StoredElements::release() && {
  return [table = std::make_shared<const StoredElements>(std::move(*this))](int channel, int bra, int ket) {
    return table->values_[table->offset(channel, bra, ket)];
  };
}

CoupledOperator::CoupledOperator(std::shared_ptr<const CoupledPairs> given)
    : pairs(std::move(given)),
      one_body(orbits().size() * orbits().size()),
      two_body([](int, int, int) { return 0.0; }) {}

double CoupledOperator::v(int a, int b, int c, int d, int total_j) const {
  const CoupledPairs::Place bra = pairs->place(a, b, total_j), ket = pairs->place(c, d, total_j);
  if (bra.sign == 0 || bra.channel != ket.channel) return 0;
  return bra.sign * ket.sign * two_body(bra.channel, bra.position, ket.position);
}

}  // namespace femto::cc
