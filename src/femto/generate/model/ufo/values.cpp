#include "femto/generate/model/ufo/values.hpp"

#include <cmath>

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
    const bool has_own_width = definition.parameters[species.width].name != "ZERO";
    const double width =
        has_own_width ? (*this)[species.width].value.real() : input(CardEntry::width(species.particle.pdg));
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
  results_.clear();
  for (const Definition::Parameter& parameter : definition_.parameters) {
    Result result;
    if (const auto given = replaced.find(static_cast<int>(results_.size())); given != replaced.end()) {
      result.value = given->second;
    } else if (parameter.entry) {
      const double value = input(*parameter.entry);
      result.value = parameter.name == "aS" ? RunningValue::alpha_s(value) : RunningValue(value);
    } else {
      try {
        result.value = of(parameter.formula);
        if (parameter.is_real && !keeps_imaginary_parts) result.value = apply(Elementary::real, result.value);
      } catch (const InputError& error) {
        result.error = error.what();
      }
    }
    results_.push_back(std::move(result));
  }
}

const RunningValue& Values::operator[](int parameter) const {
  if (!results_[parameter].error.empty()) throw PlacedError(results_[parameter].error);
  return results_[parameter].value;
}

std::optional<RunningValue> Values::named(const std::string& name) const {
  const auto found = definition_.parameter_named.find(name);
  if (found == definition_.parameter_named.end() || found->second >= std::ssize(results_))
    return std::nullopt;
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
