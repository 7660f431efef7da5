#pragma once

// A model's interactions as the vertices of a `Model`.

#include <memory>
#include <optional>
#include <vector>

#include "femto/generate/model/ufo/values.hpp"

namespace femto::generate::ufo {

/// The couplings for some values of the parameters.
struct Couplings {
  Couplings(const Definition& definition, const Values& values);

  /// A coupling that cannot be worked out counts as not zero, so that a process which needs it is refused.
  bool vanishes(int coupling, int strong_power) const;

  std::vector<RunningValue::Powers> powers;
  std::map<int, std::string> errors;
};

/// The terms of the interactions, sorted into vertices by their particles, powers of g_s and orders.
class VertexLayout {
 public:
  VertexLayout(const Definition& definition, const Couplings& couplings,
               const std::optional<OrderScope>& scope);

  /// Whether it is also the layout for these.
  bool fits(const Couplings& couplings, const std::optional<OrderScope>& scope) const;
  const std::shared_ptr<VertexTable>& table() const { return table_; }

  bool vanishes(int vertex, const Couplings& couplings) const;
  /// Throws `InputError` with the file and line of what femto cannot use.
  std::vector<VertexTerm> terms(int vertex, const Couplings& couplings, const Values& values) const;

 private:
  struct Source {
    const Definition::Interaction* interaction;
    Definition::Interaction::Term term;
  };

  const Definition& definition_;
  std::optional<OrderScope> scope_;
  std::vector<int> powers_;  // of all couplings in turn
  std::shared_ptr<VertexTable> table_ = std::make_shared<VertexTable>();
  std::vector<std::vector<Source>> sources_;
};

}  // namespace femto::generate::ufo
