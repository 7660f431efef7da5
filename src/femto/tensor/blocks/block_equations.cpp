#include "femto/tensor/blocks/block_equations.hpp"

#include <algorithm>
#include <ranges>

#include "femto/core/text.hpp"

namespace femto::tensor {
namespace {

std::vector<Equation> needed_equations(std::vector<Equation> equations,
                                       const BlockEquations::Bindings& bindings) {
  std::set<std::string> vanishing = bindings.vanishing, needed = bindings.wanted, defined;
  for (Equation& equation : equations) {
    if (defined.insert(equation.result.name).second == equation.accumulates)
      throw InputError(quote(equation.result.name) +
                       " needs one equation with '=', and any with '+=' after it");
    std::erase_if(equation.terms, [&](const Term& term) {
      return std::ranges::any_of(term.symbols,
                                 [&](const Symbol& symbol) { return vanishing.contains(symbol.name); });
    });
    if (!equation.terms.empty()) {
      if (vanishing.erase(equation.result.name) > 0) equation.accumulates = false;
    } else if (!equation.accumulates) {
      vanishing.insert(equation.result.name);
    }
  }
  for (const std::string& name : needed) {
    if (!defined.contains(name)) throw InputError("no equation defines " + quote(name));
  }
  std::vector<Equation> kept;
  for (Equation& equation : std::views::reverse(equations)) {
    if (!needed.contains(equation.result.name)) continue;
    for (const Term& term : equation.terms) {
      for (const Symbol& symbol : term.symbols) needed.insert(symbol.name);
    }
    kept.insert(kept.begin(), std::move(equation));
  }
  return kept;
}

const std::string& name_of_result(const Equation& equation) { return equation.result.name; }

// A plan takes the antisymmetric part, which is half of P(ab).
double exchange_factor(const Term& term, const Symbol& result, const BlockShape& shape) {
  double factor = 1;
  for (const std::string& letters : term.exchanges) {
    const bool is_paired = std::ranges::any_of(shape.antisymmetric, [&](std::array<int, 2> pair) {
      return std::ranges::is_permutation(letters,
                                         std::array{result.indices[pair[0]], result.indices[pair[1]]});
    });
    if (!is_paired)
      throw InputError("P(" + letters + ") needs " + quote(result.name) + " to be antisymmetric in those");
    factor *= 2;
  }
  return factor;
}

}  // namespace

BlockEquations::BlockEquations(const Device& device, Queue& queue, std::string_view text,
                               const Bindings& bindings, const Config& config,
                               const std::shared_ptr<Groupings>& groupings,
                               const std::function<void()>& between_terms)
    : device_(device) {
  std::map<std::string, const BlockTensor*> known;
  const auto resolve = [&](const Symbol& symbol) {
    const auto found = known.find(symbol.name);
    return found == known.end() ? bindings.input(symbol) : Operand{found->second, symbol.indices};
  };
  const std::vector<Equation> equations = needed_equations(parse_equations(text), bindings);
  for (const auto& [result, terms, accumulates] : equations) {
    const bool is_number = result.indices.empty();
    const BlockShape shape = is_number ? BlockShape{} : bindings.shape(result);
    if (shape.legs.size() != result.indices.size())
      throw InputError(quote(result.name) + " has another number of legs");

    // A plain copy is only another name.
    if (terms.size() == 1 && terms[0].symbols.size() == 1 && terms[0].exchanges.empty() &&
        !bindings.wanted.contains(result.name) &&
        std::ranges::count(equations, result.name, name_of_result) == 1) {
      const Operand source = resolve(terms[0].symbols[0]);
      if (source.sign * terms[0].factor == 1 && source.indices == result.indices &&
          source.tensor->layout()->shape == shape) {
        known[result.name] = source.tensor;
        continue;
      }
    }

    if (is_number) {
      numbers_[result.name] = 0;
    } else {
      results_.try_emplace(result.name, queue, Type::float64, groupings->layout(shape),
                           device.ranks().rank());
    }
    for (const Term& term : terms) {
      if (between_terms) between_terms();
      Step step{result.name,
                {},
                term.factor * exchange_factor(term, result, shape),
                !accumulates && &term == terms.data()};
      std::vector<std::string> indices;
      for (const Symbol& symbol : term.symbols) {
        const Operand operand = resolve(symbol);
        step.inputs.push_back(operand.tensor);
        step.factor *= operand.sign;
        indices.push_back(operand.indices);
      }
      if (!is_number) {
        const std::string einsum =
            indices[0] + (indices.size() > 1 ? "," + indices[1] : "") + "->" + result.indices;
        step.plan.emplace(device, queue, einsum, step.inputs, results_.at(result.name), config, groupings);
      } else if (indices.size() != 2 || indices[0] != indices[1]) {
        throw InputError("each term of " + quote(result.name) + " needs two tensors with the same indices");
      }
      steps_.push_back(std::move(step));
    }
    if (!is_number) known[result.name] = &results_.at(result.name);
  }
}

void BlockEquations::run(Queue& queue, const std::function<void()>& between_terms) {
  for (Step& step : steps_) {
    if (between_terms) between_terms();
    if (step.plan) {
      step.plan->run(queue, step.inputs, results_.at(step.result), step.factor, step.is_first ? 0 : 1);
    } else {
      double& sum = numbers_.at(step.result);
      sum = (step.is_first ? 0 : sum) +
            step.factor * dot(device_, queue, *step.inputs[0], *step.inputs[1]).real();
    }
  }
}

}  // namespace femto::tensor
