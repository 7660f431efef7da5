// (T) after Raghavachari et al., Chem. Phys. Lett. 157, 479 (1989). For each i < j < k,
//   X[a,bc] = P(i/jk) left[jkax] right[ixbc]      Tc = P(a/bc) X
//   Y[a,bc] = P(i/jk) t1[ia] v[jkbc]              Td = P(a/bc) Y
// and the energy is the sum of Tc (Tc + Td) / D over a < b < c. X and Y have a matrix for each charge of a.

#include "femto/cc/equations/m_scheme/triples.hpp"

#include <algorithm>
#include <numeric>

#include "femto/cc/equations/m_scheme/triples_factors.hpp"
#include "femto/cc/equations/spans.hpp"
#include "femto/cc/kernels/triples_energy.hpp"
#include "femto/compute/share_out.hpp"
#include "femto/tensor/batch.hpp"
#include "femto/tensor/blocks/charge_table.hpp"

namespace femto::cc {
namespace {

using HoleTriple = std::array<std::uint16_t, 3>;

// Triples of holes with one total charge.
struct TriplesTask {
  Charge charge;
  std::span<const HoleTriple> triples;
};

// Where the matrices of X lie for one total charge, and which of their elements belong together.
struct TriplesArray {
  struct Matrix {
    TriplesFactors::Sector rows;
    std::uint32_t channel;  // of the pairs that are its columns
    std::int64_t columns, offset;
  };
  std::vector<Matrix> matrices;
  std::int64_t size = 0;
  std::vector<ParticleTriple> members;
};

class TriplesWork {
 public:
  TriplesWork(const Device& device, compute::Queue& queue, tensor::Config config,
              const Hamiltonian& hamiltonian, const Reference& reference, const MSchemeAmplitudes& amplitudes)
      : device_(device),
        config_(std::move(config)),
        hamiltonian_(hamiltonian),
        reference_(reference),
        factors_(device, queue, hamiltonian, amplitudes),
        particles_(factors_.particles.original.size()),
        pairs_({{factors_.particles.space}, {factors_.particles.space}}, {false, true}, nullptr),
        pair_positions_(particles_ * particles_) {
    config_.checks_overlap = config_.timed = false;
    for (std::uint32_t channel = 0; channel < pairs_.channels.size(); ++channel) {
      for (std::uint32_t i = 0; i < pairs_.size(channel); ++i) pair_positions_[pairs_.tuple(channel, i)] = i;
    }
    for (const TriplesFactors::Sector& sector : factors_.all.sectors) sectors_.add(sector.charge);
    queue.wait();
  }

  /// Each triple's part of the energy.
  std::vector<double> energies(compute::Queue& queue, const TriplesTask& task) const {
    const TriplesArray array = array_for(task.charge);
    std::vector<double> found;
    if (array.members.empty()) return std::vector<double>(task.triples.size());
    const auto members = queue.upload(array.members);
    // On a CPU the arrays of one turn stay in its cache.
    const std::size_t at_once = std::max<std::int64_t>(
        (device_.info().tuned<std::int64_t>({.cpu = 1 << 15, .gpu = 1 << 24})) / array.size, 1);
    for (std::size_t first = 0; first < task.triples.size(); first += at_once) {
      const auto triples = task.triples.subspan(first, std::min(at_once, task.triples.size() - first));
      const std::vector<double> parts = partial_energies(queue, array, members, triples);
      const auto each = static_cast<std::ptrdiff_t>(parts.size() / triples.size());
      for (auto part = parts.begin(); part != parts.end(); part += each)
        found.push_back(std::accumulate(part, part + each, 0.0));
    }
    return found;
  }

 private:
  TriplesArray array_for(const Charge& total) const {
    TriplesArray array;
    std::vector<std::uint32_t> row_starts(particles_);
    std::vector<double> levels;
    levels.reserve(particles_);
    for (const int a : factors_.particles.original) levels.push_back(reference_.level(a));
    for (const TriplesFactors::Sector& rows : factors_.particles.sectors) {
      const auto found =
          pairs_.channels.find(tensor::add_charges(total, -1, rows.charge, hamiltonian_.basis.moduli));
      if (found == pairs_.channels.end()) continue;
      array.matrices.push_back({rows, found->second, pairs_.size(found->second), array.size});
      for (std::uint32_t a = rows.first; a < rows.first + rows.size;
           ++a, array.size += pairs_.size(found->second))
        row_starts[a] = static_cast<std::uint32_t>(array.size);
    }
    if (array.size >> 32 != 0)
      throw InputError("the basis is too large for triples: an array passes 2^32 elements");
    array.members.reserve(array.size / 3);
    const auto count = static_cast<std::uint32_t>(particles_);
    for (const TriplesArray::Matrix& matrix : array.matrices) {
      for (std::uint32_t a = matrix.rows.first; a < matrix.rows.first + matrix.rows.size; ++a) {
        const std::uint32_t* const with_a = &pair_positions_[a * particles_];
        const auto columns = std::span(pairs_.tuples).subspan(pairs_.first[matrix.channel], matrix.columns);
        for (auto pair = std::ranges::lower_bound(columns, (a + 1) * count); pair != columns.end(); ++pair) {
          const std::uint32_t b = *pair / count, c = *pair % count;
          array.members.push_back({row_starts[a] + static_cast<std::uint32_t>(pair - columns.begin()),
                                   row_starts[b] + with_a[c], row_starts[c] + with_a[b],
                                   levels[a] + levels[b] + levels[c]});
        }
      }
    }
    return array;
  }

  // The products of one term of P(i/jk): the one in which the hole at `alone` stands apart from the pair.
  void list_products(const TriplesArray& array, const HoleTriple& triple, int alone, std::int64_t start,
                     std::vector<tensor::MatrixProduct>& connected,
                     std::vector<tensor::MatrixProduct>& disconnected) const {
    const auto& [states, moduli] = hamiltonian_.basis;
    const std::uint32_t i = triple[alone], j = triple[alone == 0 ? 1 : 0], k = triple[alone == 2 ? 1 : 2];
    const std::uint32_t pair = j * hamiltonian_.occupied + k, count = states.size();
    const Charge of_i = tensor::add_charges({}, 1, states[i], moduli);
    const Charge of_pair = tensor::add_charges(states[j], 1, states[k], moduli);
    for (const TriplesArray::Matrix& matrix : array.matrices) {
      const auto product = [&](std::uint32_t depth, std::int64_t left, std::int64_t right) {
        return tensor::MatrixProduct::row_major(matrix.rows.size, matrix.columns, depth, left, right,
                                                start + matrix.offset);
      };
      const std::uint32_t sector = sectors_.find(tensor::add_reduced(of_pair, matrix.rows.opposite, moduli));
      if (sector != tensor::ChargeTable::absent) {
        const TriplesFactors::Sector& x = factors_.all.sectors[sector];
        const tensor::ElementFinder &left = factors_.left->finder, &right = factors_.right->finder;
        connected.push_back(product(x.size,
                                    left.row(pair)->offset + left.column(matrix.rows.first * count + x.first),
                                    right.row(i * count + x.first)->offset));
      } else if (alone == 0) {
        connected.push_back(product(0, 0, 0));  // which clears the matrix
      }
      if (factors_.t1 && matrix.rows.charge == of_i)
        disconnected.push_back(
            product(1, factors_.t1->finder.row(i)->offset, factors_.oovv->finder.row(pair)->offset));
    }
  }

  std::vector<double> partial_energies(compute::Queue& queue, const TriplesArray& array,
                                       compute::Span<const ParticleTriple> members,
                                       std::span<const HoleTriple> triples) const {
    const std::size_t size = triples.size() * array.size;
    const auto x = queue.allocate<double>(size), y = queue.zeros<double>(factors_.t1 ? size : 0);
    const auto multiply = [&](const auto& products, const auto& left, const auto& right, const auto& into,
                              double alpha, double beta) {
      if (products.empty()) return;
      tensor::Batch(device_, queue, tensor::Type::float64, products, config_)
          .run(queue, left->blocks.values().data(), right->blocks.values().data(), into.view().address(),
               alpha, beta);
    };
    for (int alone = 0; alone < 3; ++alone) {
      std::vector<tensor::MatrixProduct> connected, disconnected;
      for (std::int64_t t = 0; t < std::ssize(triples); ++t)
        list_products(array, triples[t], alone, t * array.size, connected, disconnected);
      const double sign = alone == 1 ? -1 : 1;
      multiply(connected, factors_.left, factors_.right, x, sign, alone == 0 ? 0 : 1);
      multiply(disconnected, factors_.t1, factors_.oovv, y, sign, 1);
    }
    std::vector<double> levels;
    levels.reserve(triples.size());
    for (const auto& [i, j, k] : triples)
      levels.push_back(reference_.level(i) + reference_.level(j) + reference_.level(k));
    const auto hole_levels = queue.upload(levels);
    const auto sums =
        queue.allocate<double>(triples.size() * compute::divide_up(members.size(), SumTriples::part));
    queue.launch(
        {.count = sums.size(), .scratch_bytes = SumTriples::scratch_bytes, .group_size = SumTriples::lanes},
        SumTriples{members, hole_levels, x, y, static_cast<std::size_t>(array.size), sums});
    return queue.download(sums);
  }

  const Device& device_;
  tensor::Config config_;
  const Hamiltonian& hamiltonian_;
  const Reference& reference_;
  TriplesFactors factors_;
  std::size_t particles_;
  tensor::Fusion pairs_;                       // b < c
  std::vector<std::uint32_t> pair_positions_;  // within their channels
  tensor::ChargeTable sectors_;                // of all states
};

// Checkpoints count the triples in this order.
std::map<Charge, std::vector<HoleTriple>> hole_triples_by_charge(const tensor::Space& holes) {
  std::map<Charge, std::vector<HoleTriple>> triples;
  const auto count = static_cast<std::uint16_t>(holes.states.size());
  for (std::uint16_t i = 0; i < count; ++i) {
    for (std::uint16_t j = i + 1; j < count; ++j) {
      const Charge pair = tensor::add_charges(holes.states[i], 1, holes.states[j], holes.moduli);
      for (std::uint16_t k = j + 1; k < count; ++k)
        triples[tensor::add_charges(pair, 1, holes.states[k], holes.moduli)].push_back({i, j, k});
    }
  }
  return triples;
}

}  // namespace

void add_triples(const Device& device, compute::Queue& queue, const Config& config,
                 const Hamiltonian& hamiltonian, const Reference& reference,
                 const MSchemeAmplitudes& amplitudes, TriplesProgress& progress,
                 const std::function<void(double)>& between_rounds) {
  constexpr std::size_t task_triples = 64;
  const auto by_charge = hole_triples_by_charge(*amplitudes.partition().holes);
  std::vector<TriplesTask> tasks;
  std::size_t total = 0;
  for (const auto& [charge, triples] : by_charge) {
    for (std::size_t first = std::max(progress.done, total) - total; first < triples.size();
         first += task_triples)
      tasks.push_back(
          {charge, std::span(triples).subspan(first, std::min(task_triples, triples.size() - first))});
    total += triples.size();
  }
  if (tasks.empty()) return;

  const TriplesWork work(device, queue, config.contractions, hamiltonian, reference, amplitudes);
  const std::size_t round = device.workers() == 1 ? 1 : 4 * device.workers();
  for (std::size_t first = 0; first < tasks.size(); first += round) {
    const auto results = compute::share_out(
        device, std::min(round, tasks.size() - first), compute::Deliver::to_all_ranks,
        [&](compute::Queue& own, std::size_t i) { return work.energies(own, tasks[first + i]); });
    for (const std::vector<double>& energies : results) {
      progress.sum = std::accumulate(energies.begin(), energies.end(), progress.sum);
      progress.done += energies.size();
    }
    between_rounds(static_cast<double>(progress.done) / static_cast<double>(total));
  }
}

}  // namespace femto::cc
