#pragma once

#include <map>
#include <string>

#include "femto/cc/equations/j_scheme/coupled_tensor.hpp"

namespace femto::cc {

/// A tensor's kind has a letter for the space of each leg: `o` for holes, `v` for particles, and `x` or `y`
/// for a leg that carries quantum numbers. The first half of the legs are bras, and the rest kets. Within
/// each half the letters are in alphabetical order, and the tensor is antisymmetric in like legs.
struct OrbitSpaces : std::map<char, std::shared_ptr<const OrbitSpace>> {
  /// With the bras as rows and the kets as columns.
  std::shared_ptr<CoupledLayout> layout(std::string_view kind,
                                        const std::set<QuantumNumbers>* only = nullptr) const;
  LegGroup group(std::string_view kind, std::span<const int> legs, bool is_packed) const;
};

/// How a tensor's legs are dealt to the rows and the columns.
struct Grouping {
  std::array<std::vector<int>, 2> legs;
  std::array<bool, 2> is_packed;

  /// The bras as rows, and the kets as columns.
  static Grouping natural(std::string_view kind);
  std::vector<int> all_legs() const;
  bool operator==(const Grouping&) const = default;
};

/// Tensors by name and kind, each in its natural grouping and in any others that have been needed.
class NamedTensors {
 public:
  struct Form {
    Grouping grouping;
    std::shared_ptr<const CoupledTensor> tensor;
  };

  void set(const std::string& name, const std::string& kind, std::shared_ptr<const CoupledTensor> tensor) {
    forms_[{name, kind}] = {{Grouping::natural(kind), std::move(tensor)}};
  }
  const std::shared_ptr<const CoupledTensor>& at(const std::string& name, const std::string& kind) const {
    return forms_.at({name, kind})[0].tensor;
  }
  /// The natural one is the first. Null if there is no such tensor.
  std::vector<Form>* forms(const std::string& name, const std::string& kind) {
    const auto found = forms_.find({name, kind});
    return found == forms_.end() ? nullptr : &found->second;
  }

  /// Frees all groupings but the natural ones.
  void keep_natural() {
    for (auto& [key, forms] : forms_) forms.resize(1);
  }
  /// Takes over the other's tensors.
  void adopt(NamedTensors other) {
    other.keep_natural();
    other.forms_.merge(forms_);
    forms_ = std::move(other.forms_);
  }

 private:
  std::map<std::array<std::string, 2>, std::vector<Form>> forms_;
};

}  // namespace femto::cc
