#include "femto/cc/equations/j_scheme/coupled_state.hpp"

#include "femto/cc/equations/j_scheme/equations.hpp"

namespace femto::cc {

CoupledState::CoupledState(CoupledContext given, const SphericalOrbitals& of_reference)
    : context(std::move(given)),
      orbitals(of_reference),
      t1(std::make_shared<CoupledTensor>(context.queue, context.spaces.layout("vo"))),
      t2(std::make_shared<CoupledTensor>(context.queue, context.spaces.layout("vvoo"))) {}

NamedTensors CoupledState::amplitudes() const {
  NamedTensors named;
  named.set("t1", "vo", t1);
  named.set("t2", "vvoo", t2);
  if (l1) named.set("l1", "ov", l1), named.set("l2", "oovv", l2);
  return named;
}

void CoupledState::load(const CoupledOperator& op, Extent extent, Progress& progress) {
  elements = {};
  is_transformed_ = false;
  context.free_unused_memory();
  normal_ordered = orbitals.normal_ordered(op);
  elements = load_elements(context, op, orbitals, normal_ordered.fock, extent, progress);
}

void CoupledState::transform() {
  if (std::exchange(is_transformed_, true)) return;
  {
    CoupledEquations equations(context, std::string(dressed_equations).append(hbar_equations), elements,
                               amplitudes());
    equations.run();
    elements.adopt(std::move(equations.tensors));
  }
  elements.keep_natural();
  context.free_unused_memory();
}

CoupledEquations CoupledState::ccsd_equations() {
  return {context, std::string(dressed_equations).append(coupled_ccsd_equations), elements, amplitudes()};
}

double CoupledState::correlation_energy(const CoupledEquations& equations) const {
  return overlap(context, *elements.at("f", "vo"), *t1) +
         overlap(context, *elements.at("v", "vvoo"), *equations.tensors.at("tau", "vvoo")) / 4;
}

std::shared_ptr<const CoupledTensor> CoupledState::turned(const CoupledTensor& lambda) const {
  const auto made = std::make_shared<CoupledTensor>(context.queue, (&lambda == l1.get() ? t1 : t2)->layout);
  transpose(context.queue, lambda, *made);
  return made;
}

// The Lagrangian of CCSD, with the operator in place of the Hamiltonian.
double CoupledState::expectation(const CoupledOperator& op, Progress& progress) {
  load(op, Extent::ground_state, progress);
  const CoupledEquations equations = ccsd_equations();
  equations.run();
  return normal_ordered.energy + correlation_energy(equations) +
         overlap(context, *turned(*l1), *equations.tensors.at("R1", "vo")) +
         overlap(context, *turned(*l2), *equations.tensors.at("R2", "vvoo")) / 4;
}

std::vector<double> CoupledState::density() {
  NamedTensors none;
  const CoupledEquations equations(context, density_equations, none, amplitudes());
  equations.run();
  const std::size_t count = orbitals.is_filled.size();
  std::vector<double> matrix = SphericalOrbitals{orbitals.is_filled}.density();
  for (const auto& part : {equations.tensors.at("d", "oo"), equations.tensors.at("d", "vv"),
                           equations.tensors.at("d", "vo"), l1}) {
    const std::vector<double> values = context.queue.download(part->values);
    for_each_element(*part->layout, [&](int a, int b, std::size_t at) {
      matrix[a * count + b] += values[at] / 2;
      matrix[b * count + a] += values[at] / 2;
    });
  }
  return matrix;
}

}  // namespace femto::cc
