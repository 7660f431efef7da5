#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "femto/tensor/expression.hpp"

namespace femto::tensor {

/// Up to eight additive quantum numbers.
using Charge = std::array<std::int32_t, 8>;

/// The states that an index runs over, in any order.
struct Space {
  std::vector<Charge> states;
  Charge moduli{};  ///< 0 for a number that simply adds; 2 for a parity

  bool operator==(const Space&) const = default;
};

struct Leg {
  std::shared_ptr<const Space> space;
  int sign = 1;  ///< or -1

  std::int64_t extent() const { return std::ssize(space->states); }
  bool has_space_of(const Leg& other) const { return space == other.space || *space == *other.space; }
  bool operator==(const Leg& other) const { return sign == other.sign && has_space_of(other); }
};

/// A tensor whose elements vanish unless the charges of their states, times the legs' signs, add up to
/// `total`. It is stored as one matrix for each total charge of the `rows` legs.
struct BlockShape {
  std::vector<Leg> legs;
  Indices rows, columns;  ///< together they name each leg once
  Charge total{};
  std::int64_t piece_elements = std::int64_t{1}
                                << 22;  ///< larger matrices are cut by rows, for ranks to share

  /// Neighbours within `rows` or `columns`, in that order, whose exchange changes the sign. Only the elements
  /// whose first state is the lower are stored.
  std::vector<std::array<int, 2>> antisymmetric;
  /// If given, only the matrices with these charges of the `rows` legs are stored, and the rest count as
  /// zero.
  std::optional<std::vector<Charge>> row_charges;

  bool operator==(const BlockShape&) const = default;
  /// Whether it leaves out elements that the charges allow.
  bool is_packed() const { return !antisymmetric.empty() || row_charges; }
  Charge moduli() const { return legs.empty() ? Charge{} : legs[0].space->moduli; }
  std::vector<Leg> legs_of(const Indices& numbers) const;
  /// Throws `InputError`.
  void validate() const;
};

/// first + sign second, with each number that has a modulus brought into [0, modulus).
Charge add_charges(const Charge& first, int sign, const Charge& second, const Charge& moduli);

}  // namespace femto::tensor
