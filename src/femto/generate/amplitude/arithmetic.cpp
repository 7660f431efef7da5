#include "femto/generate/amplitude/arithmetic.hpp"

#include <algorithm>
#include <cmath>

#include "femto/generate/model/hash.hpp"

namespace femto::generate {

std::uint32_t Arithmetic::node_for(Node node) {
  std::uint64_t hash = mix(0, node.kind, node.is_loaded, node.level, node.position);
  for (const Summand& summand : node.summands) hash = mix(hash, summand.factor, summand.a, summand.b);
  const auto [known, is_new] = known_.try_emplace(hash, nodes_.size());
  if (is_new) nodes_.push_back(std::move(node));
  return known->second;
}

Arithmetic::Real Arithmetic::input(int level, std::uint32_t position) {
  return {1, node_for({.is_loaded = true, .level = level, .position = position})};
}

int Arithmetic::level_of(const Complex& value) const {
  return std::max(nodes_[value.re.node].level, nodes_[value.im.node].level);
}

int Arithmetic::level_of(const Summand& summand) const {
  return std::max(nodes_[summand.a].level, nodes_[summand.b].level);
}

Arithmetic::Real Arithmetic::sum(std::vector<Summand> summands) {
  for (Summand& summand : summands) {
    if (summand.a < summand.b) std::swap(summand.a, summand.b);
  }
  std::ranges::sort(summands, {},
                    [&](const Summand& s) { return std::tuple(level_of(s), s.a, s.b, s.factor); });
  std::vector<Summand> distinct;
  for (const Summand& summand : summands) {
    if (distinct.empty() || distinct.back().a != summand.a || distinct.back().b != summand.b) {
      distinct.push_back(summand);
    } else {
      constexpr double rounding = 1e-14;
      double& factor = distinct.back().factor;
      factor = std::abs(factor + summand.factor) < rounding * std::abs(factor) ? 0 : factor + summand.factor;
    }
  }
  std::erase_if(distinct, [](const Summand& summand) { return summand.factor == 0; });
  if (distinct.empty()) return {};
  if (distinct.size() == 1 && distinct[0].b == 0) return {distinct[0].factor, distinct[0].a};

  // What does not depend on the last level is summed beforehand.
  const int level = level_of(distinct.back());
  const auto of_last_level =
      std::ranges::find(distinct, level, [&](const Summand& s) { return level_of(s); });
  if (of_last_level - distinct.begin() > 1) {
    const Real earlier = sum({distinct.begin(), of_last_level});
    distinct.erase(distinct.begin() + 1, of_last_level);
    distinct[0] = {earlier.factor, earlier.node, 0};
  }
  const double unit = distinct[0].factor;
  for (Summand& summand : distinct) summand.factor /= unit;
  return {unit, node_for({.level = level, .summands = std::move(distinct)})};
}

Arithmetic::Complex Arithmetic::sum(std::span<const ComplexProduct> products) {
  std::vector<Summand> re, im;
  for (const auto& [factor, a, b] : products) {
    const auto add = [&](std::complex<double> unit, Real x, Real y) {
      const std::complex<double> whole = unit * (x.factor * y.factor);
      if (whole.real() != 0) re.push_back({whole.real(), x.node, y.node});
      if (whole.imag() != 0) im.push_back({whole.imag(), x.node, y.node});
    };
    const std::complex<double> times_i(-factor.imag(), factor.real());
    add(factor, a.re, b.re), add(-factor, a.im, b.im), add(times_i, a.re, b.im), add(times_i, a.im, b.re);
  }
  return {sum(std::move(re)), sum(std::move(im))};
}

Arithmetic::Real Arithmetic::function(Step::Kind kind, Real first, Real second) {
  const auto in_register = [&](Real value) {
    return value.factor == 1
               ? value.node
               : node_for({.level = nodes_[value.node].level, .summands = {{value.factor, value.node, 0}}});
  };
  const Summand arguments{1, in_register(first), in_register(second)};
  return {1, node_for({.kind = kind, .level = level_of(arguments), .summands = {arguments}})};
}

Arithmetic::Complex Arithmetic::reciprocal(const Complex& z) {
  if (z.im.factor == 0) return {function(Step::Kind::reciprocal, z.re)};
  const Complex conjugate{z.re, {-z.im.factor, z.im.node}};
  const Complex per_norm{
      function(Step::Kind::reciprocal, sum(std::array{ComplexProduct{1, z, conjugate}}).re)};
  return sum(std::array{ComplexProduct{1, conjugate, per_norm}});
}

Arithmetic::Complex Arithmetic::exp(const Complex& z) {
  const Complex size{function(Step::Kind::exp, z.re)};
  if (z.im.factor == 0) return size;
  return sum(std::array{
      ComplexProduct{1, size, {function(Step::Kind::cos, z.im), function(Step::Kind::sin, z.im)}}});
}

Arithmetic::Complex Arithmetic::log(const Complex& z) {
  const Real norm = sum(std::array{ComplexProduct{1, z, {z.re, {-z.im.factor, z.im.node}}}}).re;
  return {{0.5, function(Step::Kind::log, norm).node}, function(Step::Kind::angle, z.im, z.re)};
}

Routine Arithmetic::compile(std::span<const Real> results, int inputs, RoutineTables& tables) const {
  std::vector<bool> is_needed(nodes_.size());
  for (const Real& result : results) is_needed[result.node] = true;
  for (std::size_t i = nodes_.size(); i-- > 0;) {
    for (const Summand& summand : is_needed[i] ? std::span(nodes_[i].summands) : std::span<const Summand>())
      is_needed[summand.a] = is_needed[summand.b] = true;
  }
  const auto size_of = [](const auto& table) { return static_cast<std::uint32_t>(table.size()); };
  Routine routine{
      .inputs = static_cast<std::uint32_t>(inputs), .first_level = size_of(tables.levels), .registers = 1};
  std::vector<std::uint32_t> registers(nodes_.size());
  for (int level = 0; level <= inputs; ++level) {
    RoutineLevel part{
        {size_of(tables.loads)}, {size_of(tables.steps)}, size_of(tables.summands), routine.registers};
    for (const bool loaded : {true, false}) {
      for (std::size_t i = 1; i < nodes_.size(); ++i) {
        const Node& node = nodes_[i];
        if (!is_needed[i] || node.level != level || node.is_loaded != loaded) continue;
        registers[i] = routine.registers++;
        loaded ? tables.loads.push_back(node.position)
               : tables.steps.push_back({size_of(node.summands), node.kind});
        for (const auto& [factor, a, b] : node.summands)
          tables.summands.push_back({factor, registers[a], registers[b]});
      }
    }
    part.loads.end = size_of(tables.loads), part.steps.end = size_of(tables.steps);
    tables.levels.push_back(part);
  }
  routine.outputs.begin = size_of(tables.outputs);
  for (std::uint32_t position = 0; position < results.size(); ++position) {
    if (results[position].factor != 0)
      tables.outputs.push_back({results[position].factor, registers[results[position].node], position});
  }
  routine.outputs.end = size_of(tables.outputs);
  return routine;
}

}  // namespace femto::generate
