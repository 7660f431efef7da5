#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "femto/generate/model/ufo/definition.hpp"

namespace femto::generate::ufo {

/// The parameters of a model for some values of its inputs. One that cannot be worked out throws `InputError`
/// only when it is asked for.
class Values {
 public:
  /// `input` also gives the entries that the model does not have, as 0 if no card does.
  using Inputs = std::function<double(const CardEntry&)>;

  Values(const Definition& definition, const Inputs& input, bool complex_masses);

  const RunningValue& operator[](int parameter) const;
  /// Nothing if there is no such parameter.
  std::optional<RunningValue> named(const std::string& name) const;
  RunningValue of(const Formula& formula) const;
  /// As the card has them, whatever the scheme. A mass may be negative.
  double mass(ParticleId id) const { return masses_[id]; }
  double width(ParticleId id) const { return widths_[id]; }

 private:
  struct Result {
    std::optional<RunningValue> value;  ///< nothing until it has been worked out
    std::string error;
  };

  /// `replaced` has the parameters that do not follow from their cards or formulas.
  void evaluate(const Inputs& input, const std::map<int, Complex>& replaced, bool keeps_imaginary_parts);
  void refuse_running();
  std::map<int, Complex> complex_inputs() const;

  const Definition& definition_;
  std::vector<Result> results_;
  std::vector<double> masses_, widths_;
};

}  // namespace femto::generate::ufo
