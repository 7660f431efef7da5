#pragma once

#include <compare>
#include <cstdlib>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace femto::generate {

class Model;
class Parameters;

/// A place in a parameter card. Blocks are in lower case, and a width is in the block `decay`.
struct CardEntry {
  std::string block;
  std::vector<int> code;

  static CardEntry mass(int pdg) { return {"mass", {std::abs(pdg)}}; }
  static CardEntry width(int pdg) { return {"decay", {std::abs(pdg)}}; }
  bool is_mass() const { return block == "mass" && code.size() == 1; }
  bool is_width() const { return block == "decay" && code.size() == 1; }
  auto operator<=>(const CardEntry&) const = default;
};

/// A line of a parameter card's decay table.
struct DecayMode {
  double branching_ratio = 0;
  std::vector<int> products;
};
using DecayTables = std::map<int, std::vector<DecayMode>>;

/// The coupling orders that a run refers to, by kind. Vertices that differ only in others are one.
using OrderScope = std::set<int>;

/// The texts of a model's files, by name.
using ModelFiles = std::map<std::string, std::string>;

/// A model with its restriction, before its inputs have their values.
class Theory {
 public:
  struct Input {
    std::string name;  ///< may be empty
    CardEntry entry;
    double value = 0;
    bool frozen = false;  ///< by the restriction
    bool automatic = false;
    /// Another entry whose value it takes, times `tie_sign`, unless it is given its own.
    std::optional<CardEntry> tied_to;
    double tie_sign = 1;
    bool omitted_if_zero = false;  ///< from a card that is written
  };

  Theory() = default;
  Theory(const Theory&) = delete;
  Theory& operator=(const Theory&) = delete;
  virtual ~Theory() = default;

  const std::vector<Input>& inputs() const { return inputs_; }
  /// Null if the entry is no input.
  const Input* input(const CardEntry& entry) const {
    const auto found = by_entry_.find(entry);
    return found != by_entry_.end() ? &inputs_[found->second] : nullptr;
  }

  /// The files that it was read from; none if it is built in.
  virtual const ModelFiles& files() const = 0;
  bool is_built_in() const { return files().empty(); }

  /// Throws `InputError` if the model has no use for this value, or for the entry.
  virtual void check(const CardEntry& entry, double value) const = 0;
  /// Whether the name, in any letter case, is that of a parameter which follows from the inputs.
  virtual bool derives(std::string_view name) const = 0;

  /// The particles, labels and kinds of orders, without any vertex.
  virtual Model spectrum(const Parameters& parameters) const = 0;
  /// With no scope, every order is told apart.
  virtual Model model(const Parameters& parameters, const std::optional<OrderScope>& scope) const = 0;

 protected:
  void add_input(Input input) {
    by_entry_.emplace(input.entry, inputs_.size());
    inputs_.push_back(std::move(input));
  }
  Input* changeable_input(const CardEntry& entry) { return const_cast<Input*>(input(entry)); }

 private:
  std::vector<Input> inputs_;
  std::map<CardEntry, std::size_t> by_entry_;
};

}  // namespace femto::generate
