#include "femto/cc/equations/j_scheme/calculation.hpp"

#include <cmath>

#include <libdeflate.h>

#include "femto/cc/equations/j_scheme/amplitudes.hpp"
#include "femto/cc/equations/j_scheme/triples.hpp"

namespace femto::cc {
namespace {

// A pair within one sector is stored in both orders.
std::uint64_t independent_elements(const CoupledLayout& layout) {
  std::uint64_t count = 0;
  for (std::size_t block = 0; block < layout.blocks.size(); ++block) {
    const auto independent = [&](const CoupledStates& states) {
      return std::ranges::count_if(states.states_of(block), [&](const CoupledStates::State& state) {
        return !states.group.is_packed || state.weight > 1 ||
               (state.weight > 0 && state.orbits[0] <= state.orbits[1]);
      });
    };
    count += independent(layout.rows) * independent(layout.columns);
  }
  return count;
}

}  // namespace

JSchemeCalculation::JSchemeCalculation(Device device, Config config, const std::vector<Orbit>& orbits,
                                       const SphericalOrbitals& orbitals, Needs needs, Progress& progress)
    : Calculation(std::move(device), std::move(config), progress),
      orbitals_(orbitals),
      needs_(std::move(needs)) {
  needs_.lambda = needs_.lambda || config_.lambda_triples;
  spaces_['o'] = std::make_shared<OrbitSpace>(orbits, orbitals.is_filled, true);
  spaces_['v'] = std::make_shared<OrbitSpace>(orbits, orbitals.is_filled, false);
  for (std::size_t a = 0; a < orbits.size(); ++a) {
    const std::array<std::int32_t, 5> numbers{orbits[a].n, orbits[a].l, orbits[a].twice_j,
                                              orbits[a].is_proton, orbitals.is_filled[a]};
    sizes_.basis = libdeflate_crc32(static_cast<std::uint32_t>(sizes_.basis), &numbers, sizeof numbers);
    result_.states += orbits[a].states();
    if (orbitals.is_filled[a]) result_.occupied += orbits[a].states();
  }
  sizes_.singles = config_.method == Method::ccsd ? independent_elements(*spaces_.layout("vo")) : 0;
  sizes_.doubles = independent_elements(*spaces_.layout("vvoo"));
  result_.amplitudes = static_cast<std::int64_t>(sizes_.singles + sizes_.doubles);
  result_.estimated_bytes = estimated_bytes();
  require_memory();
}

Extent JSchemeCalculation::extent() const {
  if (config_.method < Method::ccd) return Extent::mbpt2;
  return needs_.spectrum ? extent_for(*needs_.spectrum) : Extent::ground_state;
}

// In words of eight bytes. The factors count a block's other groupings and the lists that recouple it, and
// were set by the peak memory of 40Ca from emax 6 to 14.
double JSchemeCalculation::estimated_bytes() const {
  constexpr double program = 5e6;
  double tables = 0, widest = 0;
  const std::shared_ptr<const CoupledLayout> particles = spaces_.layout("vvvv"),
                                             mixed = spaces_.layout("ovov");
  for (const CoupledLayout::Block& block : particles->blocks) {
    const CoupledLayout::Block* const with_hole = mixed->block_of(block.channel);
    const double squared = std::pow(block.rows + (with_hole != nullptr ? with_hole->rows : 0), 2);
    tables += needs_.force_tables * squared / 2;
    widest = std::max(widest, squared);
  }
  if (config_.method == Method::reference) return sizeof(double) * (program + tables);

  std::map<std::string, double> size;
  for (const auto& [kind, layout] : force_layouts(spaces_, extent(), device_.ranks()))
    size[kind] = static_cast<double>(layout->size);
  const double doubles = size["vvoo"], history = config_.method >= Method::ccd ? 30 + config_.diis : 4;
  const double elements = size["vvvv"] + 2 * size["ovvv"];
  double work = std::max(3 * widest, 3 * size["ovvv"] + 8 * size["ovov"] + history * doubles);
  if (needs_.lambda || needs_.spectrum) work += 5 * size["ovvv"];
  if (config_.triples || config_.lambda_triples) work += 2 * size["ovvv"] + triples_workspace(spaces_);
  if (needs_.spectrum) {
    // A tensor of rank J has up to 2J + 1 times the elements of a scalar.
    constexpr double usual_multiplicity = 8, vectors_for_each_level = 14, other_vectors = 120;
    const double vector =
        needs_.spectrum->kind == Spectrum::Kind::ee ? usual_multiplicity * doubles : doubles / 4;
    work += (other_vectors + vectors_for_each_level * needs_.spectrum->levels) * vector;
  }
  return sizeof(double) * (program + tables + elements + work);
}

Result JSchemeCalculation::reference_only(double energy) {
  result_.e_ref = energy;
  return finish();
}

Result JSchemeCalculation::solve(const CoupledOperator& hamiltonian, Problem problem, bool is_hartree_fock) {
  check_reference(is_hartree_fock);
  state_.emplace(CoupledContext{device_, queue_, config_.contractions, spaces_,
                                [this] { progress_.update("planning", 0); }},
                 orbitals_);
  state_->load(hamiltonian, extent(), progress_);
  problem.fingerprint = sizes_;
  problem.fingerprint.e_ref = result_.e_ref = state_->normal_ordered.energy;
  end_stage("elements");
  {
    JSchemeAmplitudes amplitudes(*state_, config_.method, result_.occupied);
    end_stage("planning");
    std::optional<Solution> solution = correlate(amplitudes, problem);
    if (config_.triples) result_.de_t = triples_energy(*solution, false);
  }
  if (!needs_.lambda) return finish();

  LambdaEquations equations(*state_, level_shift());
  end_stage("planning");
  Solution solution = iterate(equations, checkpoint_for(problem, ".lambda", fingerprint()),
                              *config_.tolerance, config_.diis, 1);
  end_stage("lambda");
  if (config_.lambda_triples) result_.de_lambda_t = triples_energy(solution, true);
  return finish();
}

double JSchemeCalculation::triples_energy(Solution& solution, bool with_lambda) {
  return sum_triples(solution,
                     [&](TriplesProgress& triples, const std::function<void(double)>& between_rounds) {
                       add_coupled_triples(*state_, with_lambda, triples, between_rounds);
                     });
}

}  // namespace femto::cc
