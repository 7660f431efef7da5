// A monomial is a network of small tensors. Each of its connected parts is contracted two tensors at a time,
// component by component, and the parts that have no free index are then gathered by Horner's rule.

#include "femto/generate/amplitude/routines.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "femto/core/error.hpp"
#include "femto/generate/model/hash.hpp"

namespace femto::generate {
namespace {

using Recorded = Arithmetic::Complex;
using RecordedProducts = std::vector<Arithmetic::ComplexProduct>;
using Number = std::complex<double>;
using DiracMatrix = std::array<std::array<Number, 4>, 4>;

double metric_sign(int mu) { return mu == 0 ? 1 : -1; }

// The chiral basis, with the left half first: gamma^mu = ((0, sigma^mu), (sigma-bar^mu, 0)).
DiracMatrix gamma_matrix(int mu) {
  constexpr Number i(0, 1);
  const std::array<std::array<Number, 4>, 4> pauli = {
      {{1, 0, 0, 1}, {0, 1, 1, 0}, {0, -i, i, 0}, {1, 0, 0, -1}}};
  DiracMatrix matrix{};
  for (int k = 0; k < 4; ++k) {
    matrix[k / 2][2 + k % 2] = pauli[mu][k];
    matrix[2 + k / 2][k % 2] = metric_sign(mu) * pauli[mu][k];
  }
  return matrix;
}

// With every Lorentz index up.
Number element_of(LorentzFactor::Kind kind, const std::array<int, 4>& at) {
  using enum LorentzFactor::Kind;
  static const std::array gammas = {gamma_matrix(0), gamma_matrix(1), gamma_matrix(2), gamma_matrix(3)};
  const auto [a, b, c, d] = at;
  if (kind == metric) return a == b ? metric_sign(a) : 0;
  // The product of all differences is 12 times the sign of a permutation of 0, 1, 2, 3, and
  // epsilon^0123 = -1.
  if (kind == epsilon) return -(b - a) * (c - a) * (d - a) * (c - b) * (d - b) * (d - c) / 12.0;
  if (kind == gamma) return gammas[a][b][c];
  if (kind != sigma) return a != b || kind == (a < 2 ? right : left) ? 0 : kind == gamma5 && a < 2 ? -1 : 1;
  Number commutator = 0;
  for (int k = 0; k < 4; ++k)
    commutator += gammas[a][c][k] * gammas[b][k][d] - gammas[b][c][k] * gammas[a][k][d];
  return Number(0, 0.25) * commutator;
}

/// Its components that are not zero, each with two bits for every index.
struct SparseTensor {
  struct Index {
    int name;
    bool of_spinor;
    bool operator==(const Index&) const = default;
  };
  std::vector<Index> indices;
  std::vector<std::pair<std::uint32_t, Recorded>> components;
  int level = 0;
};

int digit_of(std::uint32_t key, std::size_t place) { return static_cast<int>(key >> (2 * place) & 3); }

class RoutineBuilder {
 public:
  RoutineBuilder(std::span<const Routines::Input> inputs, int open_slot, Form result)
      : inputs_(inputs), open_slot_(open_slot), result_(result) {}

  /// The values of an entry of the result, in its order.
  std::vector<Arithmetic::Real> results(const LorentzStructure& structure) {
    std::map<std::vector<Recorded>, std::vector<Gathered>> by_open_part;
    for (const Monomial& monomial : structure) {
      std::vector<SparseTensor> network = tensors_of(monomial);
      add_currents(monomial, network);
      std::vector<Recorded> open;
      Gathered term = contracted(monomial, std::move(network), open);
      if (term.coefficient != 0.0) by_open_part[open].push_back(std::move(term));
    }
    std::vector<RecordedProducts> sums(16);
    for (const auto& [open, terms] : by_open_part) {
      const Recorded factor = horner(terms, 0);
      for (std::size_t k = 0; k < open.size(); ++k) sums[k].push_back({1, open[k], factor});
    }
    std::vector<Arithmetic::Real> values(form_size(result_));
    for (std::uint32_t k = 0; k < sums.size(); ++k) {
      const auto position = position_of(result_, k);
      if (!position) continue;
      const Recorded value = arithmetic.sum(sums[k]);
      values[position->first] = value.re, values[position->second] = value.im;
    }
    return values;
  }

  Arithmetic arithmetic;

 private:
  /// A coefficient times scalars, with those of the later levels first.
  struct Gathered {
    Number coefficient;
    std::vector<Recorded> scalars;
  };

  static bool is_spinor(Form form) {
    return form == Form::left || form == Form::right || form == Form::dirac;
  }

  // Where the real and the imaginary part of a component lie in an entry, if the form has it.
  static std::optional<std::pair<std::uint32_t, std::uint32_t>> position_of(Form form, std::uint32_t k) {
    if (!is_spinor(form)) {
      const std::uint32_t count = form == Form::scalar ? 1 : form == Form::tensor ? 16 : 4;
      return k < count ? std::optional(std::pair(k, count + k)) : std::nullopt;
    }
    if (k >= 4 || form == (k < 2 ? Form::right : Form::left)) return std::nullopt;
    const std::uint32_t first = k % 2 + (form == Form::dirac && k >= 2 ? 4 : 0);
    return std::pair(first, first + 2);
  }

  Recorded momentum(int slot, std::uint32_t mu) {
    RecordedProducts terms;
    for (std::uint32_t i = 0; i < inputs_.size(); ++i) {
      if (slot == open_slot_ || slot == inputs_[i].slot)
        terms.push_back({slot == open_slot_ ? -1 : 1, {arithmetic.input(0, 4 * i + mu)}});
    }
    return arithmetic.sum(terms);
  }

  std::vector<SparseTensor> tensors_of(const Monomial& monomial) {
    std::vector<SparseTensor> network;
    for (const LorentzFactor& factor : monomial.factors) {
      SparseTensor& tensor = network.emplace_back();
      for (int i = 0; i < factor.rank(); ++i)
        tensor.indices.push_back({factor.indices[i], i >= factor.lorentz_indices()});
      if (factor.kind == LorentzFactor::Kind::momentum) {
        for (std::uint32_t mu = 0; mu < 4; ++mu)
          tensor.components.emplace_back(mu, momentum(factor.indices[1], mu));
        continue;
      }
      auto& components = constants_[factor.kind];
      for (std::uint32_t key = components.empty() ? 0 : ~0U; key < 1U << (2 * factor.rank()); ++key) {
        const Number value =
            element_of(factor.kind, {digit_of(key, 0), digit_of(key, 1), digit_of(key, 2), digit_of(key, 3)});
        if (value != 0.0) components.emplace_back(key, Arithmetic::constant(value));
      }
      tensor.components = components;
    }
    return network;
  }

  static bool is_row(const Monomial& monomial, int slot) {
    return std::ranges::any_of(monomial.factors,
                               [&](const LorentzFactor& f) { return f.is_matrix() && f.row() == slot; });
  }

  // A row's spinor enters as phi^T C, where C = diag(epsilon, -epsilon) pairs component k with k ^ 1.
  static double conjugation_sign(std::uint32_t k) { return k == 0 || k == 3 ? 1 : -1; }

  void add_currents(const Monomial& monomial, std::vector<SparseTensor>& network) {
    for (int level = 1; const auto& [slot, form, is_one] : inputs_) {
      SparseTensor current{.level = level++};
      if (is_one) continue;
      if (form != Form::scalar) current.indices.push_back({slot, is_spinor(form)});
      if (form == Form::tensor) current.indices.push_back({LorentzFactor::second_index(slot), false});
      const bool conjugated = is_spinor(form) && is_row(monomial, slot);
      for (std::uint32_t k = 0; k < 16; ++k) {
        const auto position = position_of(form, k);
        if (!position) continue;
        Recorded value{arithmetic.input(current.level, position->first)};
        if (form != Form::real_vector) value.im = arithmetic.input(current.level, position->second);
        if (conjugated) value.re.factor *= conjugation_sign(k), value.im.factor *= conjugation_sign(k);
        current.components.emplace_back(conjugated ? k ^ 1 : k, value);
      }
      network.push_back(std::move(current));
    }
  }

  SparseTensor contract_pair(const SparseTensor& a, const SparseTensor& b) {
    SparseTensor result{.level = std::max(a.level, b.level)};
    std::vector<std::pair<std::size_t, std::size_t>> shared;
    std::vector<std::size_t> kept_of_a, kept_of_b;
    for (std::size_t i = 0; i < a.indices.size(); ++i) {
      const auto same = std::ranges::find(b.indices, a.indices[i]);
      same != b.indices.end() ? void(shared.emplace_back(i, same - b.indices.begin()))
                              : kept_of_a.push_back(i);
    }
    for (std::size_t j = 0; j < b.indices.size(); ++j) {
      if (std::ranges::count(a.indices, b.indices[j]) == 0) kept_of_b.push_back(j);
    }
    for (const std::size_t i : kept_of_a) result.indices.push_back(a.indices[i]);
    for (const std::size_t j : kept_of_b) result.indices.push_back(b.indices[j]);
    if (result.indices.size() > 6)
      throw InputError("a Lorentz structure is too large: a part of it has over six indices");

    std::map<std::uint32_t, RecordedProducts> sums;
    for (const auto& [first, x] : a.components) {
      for (const auto& [second, y] : b.components) {
        double sign = 1;
        for (const auto& [i, j] : shared)
          sign *= digit_of(first, i) != digit_of(second, j) ? 0
                  : a.indices[i].of_spinor                  ? 1
                                                            : metric_sign(digit_of(first, i));
        if (sign == 0) continue;
        std::uint32_t key = 0, place = 0;
        for (const std::size_t i : kept_of_a) key |= digit_of(first, i) << (2 * place++);
        for (const std::size_t j : kept_of_b) key |= digit_of(second, j) << (2 * place++);
        sums[key].push_back({sign, x, y});
      }
    }
    for (const auto& [key, products] : sums) {
      if (const Recorded value = arithmetic.sum(products); !value.is_zero())
        result.components.emplace_back(key, value);
    }
    return result;
  }

  // Takes first the pair that leaves the fewest indices, and of those the one of the earliest level.
  void contract_all(std::vector<SparseTensor>& network) {
    while (true) {
      std::optional<std::tuple<std::size_t, int, std::size_t, std::size_t>> best;
      for (std::size_t j = 0; j < network.size(); ++j) {
        for (std::size_t i = 0; i < j; ++i) {
          const SparseTensor &a = network[i], &b = network[j];
          const auto shared = static_cast<std::size_t>(std::ranges::count_if(
              a.indices, [&](const auto& index) { return std::ranges::count(b.indices, index) > 0; }));
          const std::tuple cost(a.indices.size() + b.indices.size() - 2 * shared, std::max(a.level, b.level),
                                i, j);
          if (shared > 0 && (!best || cost < *best)) best = cost;
        }
      }
      if (!best) return;
      const auto [rank, level, i, j] = *best;
      network[i] = contract_pair(network[i], network[j]);
      network.erase(network.begin() + static_cast<std::ptrdiff_t>(j));
    }
  }

  // `open` gets the components of the part that has the open slot's indices.
  Gathered contracted(const Monomial& monomial, std::vector<SparseTensor> network,
                      std::vector<Recorded>& open) {
    contract_all(network);
    Gathered term{monomial.coefficient};
    SparseTensor free{.components = {{0, Arithmetic::constant(1)}}};
    for (const SparseTensor& part : network) {
      if (part.components.empty()) return {0};
      part.indices.empty() ? term.scalars.push_back(part.components[0].second)
                           : void(free = contract_pair(free, part));
    }
    for (const ScalarFactor& scalar : monomial.scalars) term.scalars.push_back(value_of(scalar));
    // Equal scalars should look equal, so their constant factors go to the coefficient.
    for (Recorded& scalar : term.scalars) {
      const double unit = scalar.re.factor != 0 ? scalar.re.factor : scalar.im.factor;
      if (unit == 0) return {0};
      term.coefficient *= unit, scalar.re.factor /= unit, scalar.im.factor /= unit;
    }
    std::ranges::sort(term.scalars, std::greater{},
                      [&](const Recorded& x) { return std::pair(arithmetic.level_of(x), x); });

    open.resize(16);
    const bool is_column =
        !free.indices.empty() && free.indices[0].of_spinor && !is_row(monomial, open_slot_);
    const bool is_transposed = free.indices.size() == 2 && free.indices[0].name != open_slot_;
    for (auto [k, value] : free.components) {
      // With the open spinor as the column, J_k phi_k = phi^T C S for S = C^-1 J.
      if (is_column) value.re.factor *= conjugation_sign(k), value.im.factor *= conjugation_sign(k);
      open[is_column ? k ^ 1 : is_transposed ? k / 4 + k % 4 * 4 : k] = value;
    }
    if (!free.indices.empty() && free.indices[0].of_spinor && open_slot_ % 2 == 1) term.coefficient *= -1;
    return term;
  }

  Recorded value_of(const ScalarFactor& scalar) {
    std::vector<Gathered> terms;
    for (const Monomial& monomial : *scalar.argument) {
      std::vector<Recorded> none;
      terms.push_back(contracted(monomial, tensors_of(monomial), none));
    }
    const Recorded z = horner(terms, 0);
    using enum ScalarFactor::Function;
    if (scalar.function == itself) return z;
    if (scalar.function == conjugate) return {z.re, {-z.im.factor, z.im.node}};
    return scalar.function == reciprocal ? arithmetic.reciprocal(z)
           : scalar.function == exp      ? arithmetic.exp(z)
                                         : arithmetic.log(z);
  }

  // The sum of the terms, without their first `done` scalars.
  Recorded horner(const std::vector<Gathered>& terms, std::size_t done) {
    RecordedProducts products;
    std::map<Recorded, std::vector<Gathered>> by_scalar;
    for (const Gathered& term : terms) {
      if (term.scalars.size() <= done) products.push_back({term.coefficient, Arithmetic::constant(1)});
      if (term.scalars.size() > done) by_scalar[term.scalars[done]].push_back(term);
    }
    for (const auto& [scalar, rest] : by_scalar) products.push_back({1, scalar, horner(rest, done + 1)});
    return arithmetic.sum(products);
  }

  std::span<const Routines::Input> inputs_;
  int open_slot_;
  Form result_;
  std::map<LorentzFactor::Kind, std::vector<std::pair<std::uint32_t, Recorded>>> constants_;
};

}  // namespace

const Routines::Entry& Routines::get(const LorentzStructure& structure, std::uint64_t hash,
                                     std::span<const Input> inputs, int open_slot, Form result) {
  // The hash rounds the coefficients, which is enough to share an amplitude but not a routine.
  for (const Monomial& monomial : structure)
    hash = mix(hash, monomial.coefficient.real(), monomial.coefficient.imag());
  const auto [known, is_new] = known_.try_emplace({hash, {inputs.begin(), inputs.end()}, result});
  Entry& entry = known->second;
  if (!is_new) return entry;
  RoutineBuilder builder(inputs, open_slot, result);
  const std::vector<Arithmetic::Real> values = builder.results(structure);
  entry.routine = builder.arithmetic.compile(values, static_cast<int>(inputs.size()), tables);
  entry.is_real = result == Form::vector &&
                  std::all_of(values.begin() + 4, values.end(), [](const auto& x) { return x.factor == 0; });
  for (const RoutineLevel& level : std::span(tables.levels).subspan(entry.routine.first_level)) {
    const auto steps =
        std::span(tables.steps).subspan(level.steps.begin, level.steps.end - level.steps.begin);
    entry.work.push_back(
        std::accumulate(steps.begin(), steps.end(), level.loads.end - level.loads.begin,
                        [](std::uint32_t sum, const Step& step) { return sum + step.count + 1; }));
  }
  most_registers = std::max(most_registers, entry.routine.registers);
  return entry;
}

}  // namespace femto::generate
