#include "femto/cc/hartree_fock/orbitals.hpp"

#include <cmath>

#include <Eigen/Core>

namespace femto::cc {
namespace {

struct PairShare {
  int position;
  double weight;
};

// For each pair of orbitals in a channel, the pairs of orbits that it is the sum of.
std::vector<std::vector<PairShare>> pair_shares(const CoupledPairs& pairs,
                                                const CoupledPairs::Channel& channel,
                                                const std::vector<double>& mixing) {
  const int count = static_cast<int>(pairs.orbits.size());
  std::vector<std::vector<PairShare>> of_orbital(count), of_pair;
  for (int i = 0; i < count * count; ++i) {
    if (mixing[i] != 0) of_orbital[i % count].push_back({i / count, mixing[i]});
  }
  for (const auto& [c, d] : channel.pairs) {
    std::vector<PairShare>& shares = of_pair.emplace_back();
    for (const auto [a, of_a] : of_orbital[c]) {
      for (const auto [b, of_b] : of_orbital[d]) {
        const CoupledPairs::Place place = pairs.place(a, b, channel.total_j);
        if (place.sign != 0)
          shares.push_back(
              {place.position, place.sign * of_a * of_b * std::sqrt((1.0 + (a == b)) / (1 + (c == d)))});
      }
    }
  }
  return of_pair;
}

}  // namespace

double monopole(const CoupledOperator& op, int a, int b, int c, int d) {
  const int first = op.orbits()[a].twice_j, second = op.orbits()[c].twice_j;
  double sum = 0;
  for (int j = std::abs(first - second) / 2; 2 * j <= first + second; ++j)
    sum += (2 * j + 1) * op.v(a, c, b, d, j);
  return sum * std::sqrt((1 + (a == c)) * (1 + (b == d))) / (first + 1);
}

std::vector<double> SphericalOrbitals::density() const {
  const std::size_t count = is_filled.size();
  std::vector<double> made(count * count);
  for (std::size_t c = 0; c < count; ++c) {
    if (is_filled[c] && mixing.empty()) made[c * count + c] = 1;
    for (std::size_t a = 0; is_filled[c] && !mixing.empty() && a < count; ++a) {
      for (std::size_t b = 0; mixing[a * count + c] != 0 && b < count; ++b)
        made[a * count + b] += mixing[a * count + c] * mixing[b * count + c];
    }
  }
  return made;
}

std::vector<double> SphericalOrbitals::transformed(const std::vector<double>& one_body) const {
  if (mixing.empty()) return one_body;
  const auto count = static_cast<Eigen::Index>(is_filled.size());
  const auto matrix = [&](const std::vector<double>& values) {
    return Eigen::MatrixXd::Map(values.data(), count, count);
  };
  // Eigen reads each matrix as its transpose.
  const Eigen::MatrixXd product = matrix(mixing) * matrix(one_body) * matrix(mixing).transpose();
  return {product.data(), product.data() + product.size()};
}

NormalOrdered SphericalOrbitals::normal_ordered(const CoupledOperator& op) const {
  const NormalOrdered made = between_orbits(op);
  return {made.energy, transformed(made.fock)};
}

NormalOrdered SphericalOrbitals::between_orbits(const CoupledOperator& op) const {
  const auto count = static_cast<int>(is_filled.size());
  const std::vector<double> rho = density();
  std::vector<int> occupied;
  for (int i = 0; i < count * count; ++i) {
    if (rho[i] != 0) occupied.push_back(i);
  }
  NormalOrdered made{op.constant, op.one_body};
  for (int i = 0; i < count * count; ++i) {
    const int a = i / count, b = i % count;
    if (!op.orbits()[a].mixes_with(op.orbits()[b])) continue;
    for (const int k : occupied) made.fock[i] += rho[k] * monopole(op, a, b, k / count, k % count);
    made.energy += op.orbits()[a].states() * rho[i] * (op.one_body[i] + made.fock[i]) / 2;
  }
  return made;
}

std::vector<double> SphericalOrbitals::channel_matrix(const CoupledOperator& op, int channel,
                                                      const ThreadPool& threads) const {
  const std::size_t size = op.pairs->channels[channel].pairs.size();
  // Rows are taken in bands, so that the transposed writes fill whole cache lines.
  constexpr std::size_t band = 16;
  const auto for_bands = [&](const auto& work) {
    threads.for_each((size + band - 1) / band,
                     [&](std::size_t i) { work(i * band, std::min(size, (i + 1) * band)); });
  };
  std::vector<double> matrix(size * size);
  for_bands([&](std::size_t first, std::size_t end) {
    for (std::size_t bra = first; bra < end; ++bra) {
      for (std::size_t ket = 0; ket <= bra; ++ket)
        matrix[bra * size + ket] = op.two_body(channel, static_cast<int>(bra), static_cast<int>(ket));
    }
    for (std::size_t ket = 0; ket < end; ++ket) {
      for (std::size_t bra = std::max(first, ket + 1); bra < end; ++bra)
        matrix[ket * size + bra] = matrix[bra * size + ket];
    }
  });
  if (mixing.empty()) return matrix;

  // Twice (U^T M)^T gives U^T M U.
  const auto shares = pair_shares(*op.pairs, op.pairs->channels[channel], mixing);
  std::vector<double> turned(size * size);
  for (int side = 0; side < 2; ++side, matrix.swap(turned)) {
    for_bands([&](std::size_t first, std::size_t end) {
      std::vector<double> rows(band * size);
      for (std::size_t i = first; i < end; ++i) {
        double* const row = &rows[(i - first) * size];
        for (const auto [position, weight] : shares[i]) {
          const double* const from = &matrix[position * size];
          for (std::size_t j = 0; j < size; ++j) row[j] += weight * from[j];
        }
      }
      for (std::size_t j = 0; j < size; ++j) {
        for (std::size_t i = first; i < end; ++i) turned[j * size + i] = rows[(i - first) * size + j];
      }
    });
  }
  return matrix;
}

CoupledOperator SphericalOrbitals::transformed(const CoupledOperator& op, const ThreadPool& threads) const {
  CoupledOperator made = op;
  made.one_body = transformed(op.one_body);
  StoredElements elements(*op.pairs);
  for (int channel = 0; channel < std::ssize(op.pairs->channels); ++channel) {
    const std::vector<double> matrix = channel_matrix(op, channel, threads);
    const auto size = static_cast<int>(op.pairs->channels[channel].pairs.size());
    for (int bra = 0; bra < size; ++bra) {
      for (int ket = 0; ket <= bra; ++ket) elements.at(channel, bra, ket) = matrix[bra * size + ket];
    }
  }
  made.two_body = std::move(elements).release();
  return made;
}

}  // namespace femto::cc
