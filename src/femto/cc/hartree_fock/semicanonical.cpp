#include "femto/cc/hartree_fock/semicanonical.hpp"

#include <map>

#include <Eigen/Core>
#include <fmt/format.h>

#include "femto/cc/symmetric_eigen.hpp"

namespace femto::cc {
namespace {

// The states of one charge, and the new orbitals as columns of their coefficients.
struct RotatedSector {
  std::vector<int> states;
  Eigen::MatrixXd orbitals;

  void diagonalise(const Reference& reference, int first, int count) {
    if (count == 0) return;
    std::vector<double> fock(count * count);
    for (int i = 0; i < count * count; ++i)
      fock[i] = reference.fock(states[first + i / count], states[first + i % count]);
    orbitals.block(first, first, count, count) =
        Eigen::MatrixXd::Map(SymmetricEigen(fock, count).vectors.data(), count, count);
  }
};

// The pairs of states with one total charge, among which a two-body operator is a symmetric matrix.
struct PairChannel {
  std::vector<std::array<const RotatedSector*, 2>> sectors;
  std::vector<std::array<int, 2>> pairs;  // those of each two sectors in turn, in the order of `for_pairs`

  static void for_pairs(const RotatedSector& one, const RotatedSector& other, const auto& visit) {
    for (int j = 0; j < std::ssize(other.states); ++j) {
      for (int i = 0; i < (&one == &other ? j : std::ssize(one.states)); ++i) visit(i, j);
    }
  }

  // A column, as an antisymmetric matrix M of two states, becomes U^T M U.
  void rotate(double* column) const {
    for (const auto& [one, other] : sectors) {
      Eigen::MatrixXd matrix = Eigen::MatrixXd::Zero(std::ssize(one->states), std::ssize(other->states));
      const double* next = column;
      for_pairs(*one, *other, [&](int i, int j) { matrix(i, j) = *next++; });
      if (one == other) matrix -= matrix.transpose().eval();
      matrix = one->orbitals.transpose() * matrix * other->orbitals;
      for_pairs(*one, *other, [&](int i, int j) { *column++ = matrix(i, j); });
    }
  }
};

}  // namespace

struct SemicanonicalOrbitals::Rotation {
  struct Place {
    int channel = 0, index = 0, sign = 0;
  };

  void add_pairs(const RotatedSector& one, const RotatedSector& other, int number) {
    channels.resize(std::max<std::size_t>(channels.size(), number + 1));
    PairChannel& channel = channels[number];
    channel.sectors.push_back({&one, &other});
    PairChannel::for_pairs(one, other, [&](int i, int j) {
      const int p = one.states[i], q = other.states[j], index = static_cast<int>(channel.pairs.size());
      places[p * states + q] = {number, index, 1};
      places[q * states + p] = {number, index, -1};
      channel.pairs.push_back({p, q});
    });
  }

  std::size_t states = 0;
  std::map<Charge, RotatedSector> sectors;
  std::vector<PairChannel> channels;
  std::vector<Place> places;  // of each two states
};

SemicanonicalOrbitals::SemicanonicalOrbitals(const Hamiltonian& hamiltonian, const Reference& reference,
                                             double most_bytes) {
  const auto& [states, moduli] = hamiltonian.basis;
  const auto made = std::make_shared<Rotation>();
  made->states = states.size();
  for (int p = 0; p < std::ssize(states); ++p)
    made->sectors[tensor::add_charges({}, 1, states[p], moduli)].states.push_back(p);
  for (auto& [charge, sector] : made->sectors) {
    const int count = static_cast<int>(sector.states.size());
    const auto holes = static_cast<int>(std::ranges::lower_bound(sector.states, hamiltonian.occupied) -
                                        sector.states.begin());
    sector.orbitals.setZero(count, count);
    sector.diagonalise(reference, 0, holes);
    sector.diagonalise(reference, holes, count - holes);
  }

  made->places.resize(states.size() * states.size());
  std::map<Charge, int> channel_of;
  for (auto one = made->sectors.begin(); one != made->sectors.end(); ++one) {
    for (auto other = one; other != made->sectors.end(); ++other) {
      const Charge total = tensor::add_charges(one->first, 1, other->first, moduli);
      made->add_pairs(one->second, other->second, channel_of.emplace(total, channel_of.size()).first->second);
    }
  }
  double bytes = 0;
  for (const PairChannel& channel : made->channels) bytes += 8 * std::pow(channel.pairs.size(), 2);
  if (bytes > most_bytes) {
    throw InputError(
        fmt::format("the Fock matrix is not diagonal, and the {:.1f} GB more that turning the orbitals takes "
                    "are too much "
                    "for the memory; give canonical orbitals",
                    bytes / 1e9));
  }
  rotation_ = made;
}

Hamiltonian SemicanonicalOrbitals::rotated(const Hamiltonian& original, const ThreadPool& threads,
                                           Progress& progress) const {
  const auto count = static_cast<Eigen::Index>(rotation_->states);
  const auto one_body = std::make_shared<Eigen::MatrixXd>(Eigen::MatrixXd::Zero(count, count));
  for (const auto& entry : rotation_->sectors) {
    const RotatedSector& sector = entry.second;
    Eigen::MatrixXd block(sector.orbitals.rows(), sector.orbitals.cols());
    const auto for_elements = [&](const auto& visit) {
      for (int i = 0; i < block.rows(); ++i) {
        for (int j = 0; j < block.cols(); ++j) visit(block(i, j), sector.states[i], sector.states[j]);
      }
    };
    for_elements([&](double& element, int p, int q) { element = original.one_body(p, q); });
    block = sector.orbitals.transpose() * block * sector.orbitals;
    for_elements([&](double element, int p, int q) { (*one_body)(p, q) = element; });
  }

  const ThreadPool one_thread(1);
  const auto two_body = std::make_shared<std::vector<Eigen::MatrixXd>>();
  for (const PairChannel& channel : rotation_->channels) {
    progress.update("semicanonical orbitals",
                    static_cast<double>(two_body->size()) / static_cast<double>(rotation_->channels.size()));
    Eigen::MatrixXd& matrix = two_body->emplace_back(std::ssize(channel.pairs), std::ssize(channel.pairs));
    const auto column = [&](std::size_t ket) { return matrix.data() + ket * channel.pairs.size(); };
    (original.is_thread_safe ? threads : one_thread).for_each(channel.pairs.size(), [&](std::size_t ket) {
      const auto [r, s] = channel.pairs[ket];
      double* element = column(ket);
      for (const auto& [p, q] : channel.pairs) *element++ = original.two_body(p, q, r, s);
      channel.rotate(column(ket));
    });
    matrix.transposeInPlace();
    threads.for_each(channel.pairs.size(), [&](std::size_t ket) { channel.rotate(column(ket)); });
  }

  Hamiltonian made = original;
  made.table.reset();
  made.is_thread_safe = true;
  made.one_body = [one_body](int p, int q) { return (*one_body)(p, q); };
  made.two_body = [two_body, rotation = rotation_](int p, int q, int r, int s) {
    const Rotation::Place bra = rotation->places[p * rotation->states + q];
    const Rotation::Place ket = rotation->places[r * rotation->states + s];
    if (bra.sign * ket.sign == 0 || bra.channel != ket.channel) return 0.0;
    return bra.sign * ket.sign * (*two_body)[bra.channel](bra.index, ket.index);
  };
  return made;
}

}  // namespace femto::cc
