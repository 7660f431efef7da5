#include "femto/cc/equations/m_scheme/triples_factors.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace femto::cc {
namespace {

// All ranks' elements of a tensor, on the host.
class WholeTensor {
 public:
  WholeTensor(const Ranks& ranks, compute::Queue& queue, const tensor::BlockTensor& blocks)
      : finder_(tensor::BlockLayout(blocks.layout()->shape, 1)),
        bytes_(gather_whole(ranks, queue, *blocks.layout(), blocks.values().bytes(), sizeof(double), true)) {}

  double at(std::uint32_t row, std::uint32_t column) const {
    double value = 0;
    std::memcpy(&value, &bytes_[(finder_.row(row)->offset + finder_.column(column)) * sizeof value],
                sizeof value);
    return value;
  }

 private:
  tensor::ElementFinder finder_;
  std::string bytes_;
};

}  // namespace

TriplesFactors::SortedStates::SortedStates(const tensor::Space& basis, int first)
    : space(std::make_shared<tensor::Space>(tensor::Space{.moduli = basis.moduli})),
      original(basis.states.size() - first) {
  const auto charge_of = [&](int p) { return tensor::add_charges({}, 1, basis.states[p], basis.moduli); };
  std::iota(original.begin(), original.end(), first);
  std::ranges::stable_sort(original, {}, charge_of);
  for (const int p : original) {
    if (sectors.empty() || sectors.back().charge != charge_of(p))
      sectors.push_back({charge_of(p), tensor::add_charges({}, -1, charge_of(p), basis.moduli),
                         static_cast<std::uint32_t>(space->states.size()), 0});
    ++sectors.back().size;
    space->states.push_back(charge_of(p));
  }
}

TriplesFactors::TriplesFactors(const Device& device, compute::Queue& queue, const Hamiltonian& hamiltonian,
                               const MSchemeAmplitudes& amplitudes)
    : particles(hamiltonian.basis, hamiltonian.occupied), all(hamiltonian.basis, 0) {
  using States = tensor::BlockTensor::States;
  const int holes = hamiltonian.occupied, count = static_cast<int>(particles.original.size());
  const WholeTensor doubles(device.ranks(), queue, amplitudes.t2());
  // Each of these takes the basis's own numbers.
  const auto t2 = [&](int i, int j, int a, int b) {
    if (i == j || a == b) return 0.0;
    const double value = doubles.at((std::min(a, b) - holes) * count + std::max(a, b) - holes,
                                    std::min(i, j) * holes + std::max(i, j));
    return (i < j) == (a < b) ? value : -value;
  };
  const auto v = [&](int p, int q, int r, int s) {
    return p == q ? 0 : finite_element(hamiltonian.two_body(p, q, r, s));
  };
  const auto hole = [](std::int64_t state) { return static_cast<int>(state); };
  const auto particle = [&](std::int64_t state) { return particles.original[state]; };

  const auto filled = [&](std::vector<tensor::Leg> legs, std::vector<std::array<int, 2>> antisymmetric,
                          const std::function<double(States)>& value) {
    tensor::BlockShape shape{std::move(legs), {0}, {1}, {}, 1 << 18, std::move(antisymmetric)};
    if (shape.legs.size() == 4) shape.rows = {0, 1}, shape.columns = {2, 3};
    tensor::BlockTensor blocks(queue, tensor::Type::float64, std::make_shared<tensor::BlockLayout>(shape, 1),
                               0);
    fill_from(device, queue, hamiltonian, blocks, value);
    tensor::ElementFinder finder(*blocks.layout());
    return Factor{std::move(blocks), std::move(finder)};
  };
  const tensor::Leg o{amplitudes.partition().holes}, v_in{particles.space, -1};
  left = filled({o, o, v_in, {all.space, -1}}, {{0, 1}}, [&](States at) {
    const int j = hole(at[0]), k = hole(at[1]), a = particle(at[2]), x = all.original[at[3]];
    return x < holes ? v(x, a, j, k) : t2(j, k, a, x);
  });
  right = filled({o, {all.space}, v_in, v_in}, {{2, 3}}, [&](States at) {
    const int i = hole(at[0]), x = all.original[at[1]], b = particle(at[2]), c = particle(at[3]);
    return x < holes ? -t2(i, x, b, c) : v(x, i, b, c);
  });
  if (amplitudes.t1() == nullptr) return;

  const WholeTensor singles(device.ranks(), queue, *amplitudes.t1());
  t1 = filled({o, v_in}, {}, [&](States at) { return singles.at(hole(at[0]), particle(at[1]) - holes); });
  oovv = filled({o, o, v_in, v_in}, {{0, 1}, {2, 3}},
                [&](States at) { return v(hole(at[0]), hole(at[1]), particle(at[2]), particle(at[3])); });
}

}  // namespace femto::cc
