#include "femto/cc/amplitudes.hpp"

#include <atomic>
#include <cmath>
#include <limits>

#include "femto/cc/equations.hpp"
#include "femto/cc/spans.hpp"
#include "femto/core/message.hpp"

namespace femto::cc {

Amplitudes::Amplitudes(Device device, compute::Queue& queue, Partition partition, const Config& config,
                       bool has_singles, bool makes_ladder, Progress& progress)
    : device_(std::move(device)),
      partition_(std::move(partition)),
      groupings_(std::make_shared<tensor::Groupings>(device_)),
      elements_(device_, partition_, groupings_, makes_ladder),
      oovv_(*elements_.operand(queue, "ijab").tensor),
      doubles_(excitations(queue, "oovv")) {
  if (config.method < Method::ccd) return;
  tensor::BlockEquations::Bindings bindings{.wanted = {"R2", "Ecorr"}};
  if (has_singles) {
    singles_ = excitations(queue, "ov");
    bindings.wanted.insert("R1");
  } else {
    bindings.vanishing = {"t1"};
  }
  bindings.input = [&](const tensor::Symbol& symbol) -> tensor::BlockEquations::Operand {
    if (symbol.name == "t1") return {t1(), symbol.indices};
    if (symbol.name == "t2") return {&t2(), symbol.indices};
    if (symbol.name == "delta") return {&identity(queue, Partition::kind_of(symbol.indices)), symbol.indices};
    return elements_.operand(queue, symbol.indices);
  };
  bindings.shape = [&](const tensor::Symbol& symbol) {
    return symbol.name == "ring" ? partition_.ring_shape()
                                 : partition_.shape(Partition::kind_of(symbol.indices));
  };
  equations_.emplace(device_, queue, ccsd_equations, bindings, config.contractions, groupings_,
                     [&] { progress.update("planning", 0); });
}

Amplitudes::Excitations Amplitudes::excitations(compute::Queue& queue, std::string_view kind) const {
  tensor::BlockTensor amplitudes(queue, tensor::Type::float64, groupings_->layout(partition_.shape(kind)),
                                 device_.ranks().rank());
  tensor::BlockTensor denominators = amplitudes.zeros_like(queue);
  return {std::move(amplitudes), std::move(denominators)};
}

const tensor::BlockTensor& Amplitudes::identity(compute::Queue& queue, const std::string& kind) {
  const auto [entry, is_new] = identities_.try_emplace(
      kind, queue, tensor::Type::float64, groupings_->layout(partition_.shape(kind)), device_.ranks().rank());
  if (is_new)
    entry->second.fill_real(queue, device_.threads(), [](auto at) { return at[0] == at[1] ? 1.0 : 0.0; });
  return entry->second;
}

void Amplitudes::load(compute::Queue& queue, const Hamiltonian& hamiltonian, const Reference& reference,
                      Progress& progress) {
  elements_.load(queue, hamiltonian, reference, progress);
}

double Amplitudes::set_denominators(compute::Queue& queue, const Reference& reference, double level_shift) {
  const int first_particle = partition_.first_state('v');
  std::atomic<double> least = std::numeric_limits<double>::infinity();
  const auto denominator = [&](tensor::BlockTensor::States at) {
    const std::size_t half = at.size() / 2;
    double sum = 0;
    for (std::size_t hole = 0; hole < half; ++hole) {
      sum += reference.level(static_cast<int>(at[hole])) -
             reference.level(first_particle + static_cast<int>(at[half + hole]));
    }
    const double holes = static_cast<double>(half), cost = -sum / holes;
    for (double known = least; cost < known && !least.compare_exchange_weak(known, cost);) {
    }
    return sum - holes * level_shift;
  };
  doubles_.denominators.fill_real(queue, device_.threads(), denominator);
  if (singles_) singles_->denominators.fill_real(queue, device_.threads(), denominator);

  double gap = least;
  for (const std::string& message :
       device_.ranks().all_gather({reinterpret_cast<const char*>(&gap), sizeof gap})) {
    double of_rank = 0;
    MessageReader{message}(of_rank);
    gap = std::min(gap, of_rank);
  }
  return gap;
}

double Amplitudes::coupling(compute::Queue& queue) const {
  return std::sqrt(dot(device_, queue, oovv_, oovv_).real() / 4 /
                   static_cast<double>(partition_.holes->states.size()));
}

double Amplitudes::start_from_mbpt2(compute::Queue& queue) {
  if (singles_) queue.zero(reals_of(singles_->amplitudes));
  queue.launch({.count = reals_of(t2()).size(), .grain = 1 << 16},
               Divide<double>{reals_of(oovv_), reals_of(doubles_.denominators), reals_of(t2())});
  return dot(device_, queue, t2(), oovv_).real() / 4;
}

double Amplitudes::evaluate(compute::Queue& queue, const std::function<void()>& between_terms) {
  equations_->run(queue, between_terms);
  return equations_->number("Ecorr");
}

double Amplitudes::weight_of_doubles(compute::Queue& queue) const {
  return dot(device_, queue, t2(), t2()).real() / 4 / static_cast<double>(partition_.holes->states.size());
}

// To first order R = v + (H - E_ref) t. So t.v and t.R give H - E_ref in the two states, as a matrix
// ((0, c), (c, d)) whose lower eigenvalue is wanted.
double Amplitudes::variational_energy(compute::Queue& queue) {
  const double along_v = evaluate(queue, [] {}), squared = dot(device_, queue, t2(), t2()).real() / 4;
  const double along_residual = dot(device_, queue, t2(), equations_->tensor("R2")).real() / 4;
  const double c = along_v / std::sqrt(squared), d = (along_residual - along_v) / squared;
  return d / 2 - std::hypot(d / 2, c);
}

std::vector<Diis::Unknowns> Amplitudes::unknowns() const {
  std::vector<Diis::Unknowns> all{{&t2(), &equations_->tensor("R2"), &doubles_.denominators}};
  if (singles_) all.push_back({t1(), &equations_->tensor("R1"), &singles_->denominators});
  return all;
}

}  // namespace femto::cc
