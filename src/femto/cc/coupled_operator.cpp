#include "femto/cc/coupled_operator.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/thread_pool.hpp"

namespace femto::cc {
namespace {

struct PairShare {
  int position;
  double weight;
};

// A pair of new orbits as a sum of the old pairs of its channel.
std::vector<PairShare> pair_shares(const CoupledPairs& pairs, const std::vector<double>& mixing, int c, int d,
                                   int total_j) {
  const int count = static_cast<int>(pairs.orbits.size());
  std::vector<PairShare> shares;
  for (int a = 0; a < count; ++a) {
    if (!pairs.orbits[a].mixes_with(pairs.orbits[c])) continue;
    for (int b = 0; b < count; ++b) {
      if (!pairs.orbits[b].mixes_with(pairs.orbits[d])) continue;
      const CoupledPairs::Place place = pairs.place(a, b, total_j);
      const double weight = place.sign * mixing[a * count + c] * mixing[b * count + d];
      if (weight != 0)
        shares.push_back({place.position, weight * std::sqrt((1.0 + (a == b)) / (1 + (c == d)))});
    }
  }
  return shares;
}

// matrix = U^T matrix U for a symmetric matrix, where each list of shares is a column of U.
void rotate_matrix(double* matrix, const std::vector<std::vector<PairShare>>& columns) {
  const std::size_t size = columns.size();
  std::vector<double> row(size), half(size * size);
  for (const auto& [from, to] : {std::pair(matrix, half.data()), {half.data(), matrix}}) {
    for (std::size_t i = 0; i < size; ++i) {
      std::ranges::fill(row, 0);
      for (const auto [position, weight] : columns[i]) {
        for (std::size_t j = 0; j < size; ++j) row[j] += weight * from[position * size + j];
      }
      for (std::size_t j = 0; j < size; ++j) to[j * size + i] = row[j];
    }
  }
}

}  // namespace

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
  if (orbits.size() > max_orbits) throw InputError(fmt::format("a basis has at most {} orbits", max_orbits));
  const int count = static_cast<int>(orbits.size());
  for (const Orbit& orbit : orbits) {
    orbit.validate();
    j_count_ = std::max(j_count_, orbit.twice_j + 1);
  }
  places_.resize(orbits.size() * count * j_count_);
  std::map<std::array<int, 3>, int> numbers;
  for (int a = 0; a < count; ++a) {
    for (int b = a; b < count; ++b) {
      const Orbit &first = orbits[a], &second = orbits[b];
      const int highest = (first.twice_j + second.twice_j) / 2;
      for (int j = std::abs(first.twice_j - second.twice_j) / 2; j <= highest; j += a == b ? 2 : 1) {
        const std::array key{j, (first.l + second.l) % 2, first.is_proton + second.is_proton};
        const auto [entry, is_new] = numbers.try_emplace(key, channels.size());
        if (is_new) channels.push_back({j});
        auto& members = channels[entry->second].pairs;
        const int position = static_cast<int>(members.size());
        members.push_back({a, b});
        places_[(b * count + a) * j_count_ + j] = {entry->second, position, (highest - j) % 2 == 0 ? -1 : 1};
        places_[(a * count + b) * j_count_ + j] = {entry->second, position, 1};
      }
    }
  }
  for (Channel& channel : channels) {
    channel.offset = elements;
    elements += channel.pairs.size() * channel.pairs.size();
  }
  // The file's two, and the Hamiltonian and the radius before and after Hartree-Fock.
  constexpr std::size_t copies = 6;
  if (copies * elements * sizeof(double) > available_memory()) {
    throw InputError(
        fmt::format("the basis is too large for memory: the elements of {} orbits need {:.3g} GB", count,
                    static_cast<double>(copies * elements * sizeof(double)) / 1e9));
  }
}

CoupledOperator::CoupledOperator(std::shared_ptr<const CoupledPairs> given)
    : pairs(std::move(given)), one_body(orbits().size() * orbits().size()), two_body(pairs->elements) {}

double CoupledOperator::v(int a, int b, int c, int d, int total_j) const {
  const CoupledPairs::Place bra = pairs->place(a, b, total_j), ket = pairs->place(c, d, total_j);
  if (bra.sign == 0 || bra.channel != ket.channel) return 0;
  return bra.sign * ket.sign * two_body[pairs->offset(bra, ket)];
}

CoupledOperator CoupledOperator::transformed(const std::vector<double>& mixing) const {
  if (mixing.size() != one_body.size())
    throw InputError("the mixing needs a row and a column for each orbit");
  CoupledOperator result = *this;
  const int count = static_cast<int>(orbits().size());
  std::vector<std::vector<PairShare>> columns(count);
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b < count; ++b) {
      if (orbits()[a].mixes_with(orbits()[b])) columns[b].push_back({a, mixing[a * count + b]});
    }
  }
  rotate_matrix(result.one_body.data(), columns);
  for (const CoupledPairs::Channel& channel : pairs->channels) {
    columns.clear();
    for (const auto& [c, d] : channel.pairs)
      columns.push_back(pair_shares(*pairs, mixing, c, d, channel.total_j));
    rotate_matrix(result.two_body.data() + channel.offset, columns);
  }
  return result;
}

}  // namespace femto::cc
