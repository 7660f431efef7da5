#include "femto/cc/equations/m_scheme/amplitudes.hpp"

#include <atomic>
#include <cmath>
#include <limits>

#include "femto/cc/equations/m_scheme/equations.hpp"
#include "femto/cc/equations/spans.hpp"
#include "femto/core/message.hpp"

namespace femto::cc {

MSchemeAmplitudes::MSchemeAmplitudes(Device device, compute::Queue& queue, Partition partition,
                                     const Config& config, bool has_singles, bool makes_ladder,
                                     Progress& progress)
    : Amplitudes(partition.holes->states.size()),
      device_(std::move(device)),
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

MSchemeAmplitudes::Excitations MSchemeAmplitudes::excitations(compute::Queue& queue,
                                                              std::string_view kind) const {
  tensor::BlockTensor amplitudes(queue, tensor::Type::float64, groupings_->layout(partition_.shape(kind)),
                                 device_.ranks().rank());
  tensor::BlockTensor denominators = amplitudes.zeros_like(queue);
  return {std::move(amplitudes), std::move(denominators)};
}

const tensor::BlockTensor& MSchemeAmplitudes::identity(compute::Queue& queue, const std::string& kind) {
  const auto [entry, is_new] = identities_.try_emplace(
      kind, queue, tensor::Type::float64, groupings_->layout(partition_.shape(kind)), device_.ranks().rank());
  if (is_new)
    entry->second.fill_real(queue, device_.threads(), [](auto at) { return at[0] == at[1] ? 1.0 : 0.0; });
  return entry->second;
}

void MSchemeAmplitudes::load(compute::Queue& queue, const Hamiltonian& hamiltonian,
                             const Reference& reference, Progress& progress) {
  elements_.load(queue, hamiltonian, reference, progress);
  levels_.resize(hamiltonian.basis.states.size());
  for (int p = 0; p < std::ssize(levels_); ++p) levels_[p] = reference.level(p);
}

double MSchemeAmplitudes::set_denominators(compute::Queue& queue, double level_shift) {
  const int first_particle = partition_.first_state('v');
  std::atomic<double> least = std::numeric_limits<double>::infinity();
  const auto denominator = [&](tensor::BlockTensor::States at) {
    const std::size_t half = at.size() / 2;
    double sum = 0;
    for (std::size_t hole = 0; hole < half; ++hole) {
      sum += levels_[at[hole]] - levels_[first_particle + at[half + hole]];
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

double MSchemeAmplitudes::sum_of_products(compute::Queue& queue, Doubles first, Doubles second) const {
  const auto named = [&](Doubles which) -> const tensor::BlockTensor& {
    return which == Doubles::force ? oovv_ : which == Doubles::amplitudes ? t2() : equations_->tensor("R2");
  };
  return dot(device_, queue, named(first), named(second)).real() / 4;
}

double MSchemeAmplitudes::start_from_mbpt2(compute::Queue& queue) {
  if (singles_) queue.zero(reals_of(singles_->amplitudes));
  queue.launch({.count = reals_of(t2()).size(), .grain = 1 << 16},
               Divide<double>{reals_of(oovv_), reals_of(doubles_.denominators), reals_of(t2())});
  return dot(device_, queue, t2(), oovv_).real() / 4;
}

double MSchemeAmplitudes::evaluate(compute::Queue& queue, const std::function<void()>& between_terms) {
  equations_->run(queue, between_terms);
  return equations_->number("Ecorr");
}

std::vector<Diis::Unknowns> MSchemeAmplitudes::unknowns() const {
  const auto of = [&](const Excitations& part, const char* residual) {
    return Diis::Unknowns{reals_of(part.amplitudes), reals_of(equations_->tensor(residual)),
                          reals_of(part.denominators), part.amplitudes.layout().get()};
  };
  std::vector<Diis::Unknowns> all{of(doubles_, "R2")};
  if (singles_) all.push_back(of(*singles_, "R1"));
  return all;
}

}  // namespace femto::cc
