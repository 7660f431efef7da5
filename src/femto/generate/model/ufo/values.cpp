#include "femto/generate/model/ufo/values.hpp"

#include <cmath>
#include <utility>

#include <fmt/format.h>

namespace femto::generate::ufo {
namespace {

// Where the W's mass has this formula, the complex-mass scheme makes it an input in place of G_F.
constexpr std::string_view standard_w_mass =
    "cmath.sqrt(MZ**2/2.+cmath.sqrt(MZ**4/4.-(aEW*cmath.pi*MZ**2)/(Gf*cmath.sqrt(2))))";

bool is_standard_w_mass(const Definition::Parameter& parameter) {
  std::string text = parameter.text;
  std::erase(text, ' ');
  return text == standard_w_mass;
}

}  // namespace

Values::Values(const Definition& definition, const Inputs& input, bool complex_masses)
    : definition_(definition) {
  std::map<int, Complex> replaced;
  const auto w_mass = std::ranges::find_if(definition.parameters, is_standard_w_mass);
  if (complex_masses && w_mass != definition.parameters.end() && input(CardEntry::mass(24)) > 0)
    replaced[static_cast<int>(w_mass - definition.parameters.begin())] = input(CardEntry::mass(24));
  evaluate(input, replaced, false);

  for (const Definition::Species& species : definition.species) {
    masses_.push_back((*this)[species.mass].value.real());
    // A card may give a width, and so a lifetime, to a particle that the model takes to be stable.
    const double width = definition.is_stable(species) ? input(CardEntry::width(species.particle.pdg))
                                                       : (*this)[species.width].value.real();
    widths_.push_back(masses_.back() != 0 ? std::abs(width) : 0);
    if (complex_masses && species.propagator)
      throw InputError("the complex-mass scheme cannot be used with a model that has propagators of its own");
  }
  if (!complex_masses) return;
  replaced = complex_inputs();
  if (w_mass != definition.parameters.end() && definition.parameter_named.contains("Gf")) {
    const auto squared = [&](const char* name) {
      return std::pow(replaced.at(definition.parameter_named.at(name)), 2);
    };
    const Complex w2 = squared("MW"), z2 = squared("MZ");
    replaced[definition.parameter_named.at("Gf")] =
        named("aEW")->value * std::numbers::pi * z2 / (std::numbers::sqrt2 * w2 * (z2 - w2));
  }
  evaluate(input, replaced, true);
}

// Each mass becomes sqrt(M^2 - i M Gamma), and so does that particle's entry of the block YUKAWA.
std::map<int, Complex> Values::complex_inputs() const {
  std::map<int, Complex> replaced;
  for (std::size_t id = 0; id < masses_.size(); ++id) {
    const Definition::Species& species = definition_.species[id];
    const double mass = masses_[id];
    const Complex complex_mass =
        std::copysign(1.0, mass) * std::sqrt(Complex(mass * mass, -std::abs(mass) * widths_[id]));
    replaced.emplace(species.mass, complex_mass);
    const auto yukawa = std::ranges::find(definition_.parameters, CardEntry{"yukawa", {species.particle.pdg}},
                                          &Definition::Parameter::entry);
    if (yukawa != definition_.parameters.end())
      replaced[static_cast<int>(yukawa - definition_.parameters.begin())] = complex_mass;
  }
  return replaced;
}

void Values::evaluate(const Inputs& input, const std::map<int, Complex>& replaced,
                      bool keeps_imaginary_parts) {
  const std::vector<Definition::Parameter>& parameters = definition_.parameters;
  results_.assign(parameters.size(), {});
  // As in MadGraph, a formula may use any input, wherever in the file that stands.
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (!parameters[i].entry) continue;
    const double value = input(*parameters[i].entry);
    results_[i].value = parameters[i].name == "aS" ? RunningValue::alpha_s(value) : RunningValue(value);
  }
  for (const auto& [parameter, value] : replaced) results_[parameter].value = value;
  refuse_running();
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    if (results_[i].value) continue;
    try {
      const RunningValue value = of(parameters[i].formula);
      results_[i].value =
          parameters[i].is_real && !keeps_imaginary_parts ? apply(Elementary::real, value) : value;
    } catch (const InputError& error) {
      results_[i].error = error.what();
    }
  }
}

// A parameter runs unless each of its terms has a factor that is zero at all scales.
void Values::refuse_running() {
  const auto stays_zero = [&](int parameter) {
    const Result& result = results_[parameter];
    return result.error.empty() && result.value && result.value->value == 0.0;
  };
  for (bool found_more = true; std::exchange(found_more, false);) {
    for (const auto& [parameter, factors, place] : definition_.running_terms) {
      if (!results_[parameter].error.empty() || std::ranges::any_of(factors, stays_zero)) continue;
      results_[parameter].error = fmt::format(
          "{}{} runs with the scale, but femto can run only alpha_s; to keep it constant, remove this file",
          place, definition_.parameters[parameter].name);
      found_more = true;
    }
  }
}

const RunningValue& Values::operator[](int parameter) const {
  const Result& result = results_[parameter];
  if (!result.error.empty() || !result.value) throw PlacedError(result.error);
  return *result.value;
}

std::optional<RunningValue> Values::named(const std::string& name) const {
  const auto found = definition_.parameter_named.find(name);
  if (found == definition_.parameter_named.end()) return std::nullopt;
  if (!results_[found->second].value && results_[found->second].error.empty()) return std::nullopt;
  return (*this)[found->second];
}

RunningValue Values::of(const Formula& formula) const {
  RunningValue result = Evaluator<RunningValue>(definition_.functions, [this](const Expression& e) {
    return e.kind == Expression::Kind::name ? named(e.text) : std::nullopt;
  })(formula);
  if (!std::isfinite(std::abs(result.value)))
    throw PlacedError(formula.place + "with these parameters its value is not finite; it may divide by zero");
  return result;
}

}  // namespace femto::generate::ufo
