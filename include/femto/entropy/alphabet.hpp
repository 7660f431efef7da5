#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "femto/entropy/bits.hpp"
#include "femto/entropy/token.hpp"

namespace femto::entropy {

/// The symbols that rANS codes. Each is a `Token`: a range of values, whose lower bits follow uncoded. They
/// ascend and do not overlap, except that the last may be an escape, which covers every value.
struct Alphabet {
  static constexpr std::size_t most_tokens = 256;

  /// A token for each value below 2^(precision + 1), and 2^precision tokens for each octave above, up to
  /// 2^bits.
  static Alphabet logarithmic(int precision, int bits);
  /// The tokens that code the sample best, at probabilities of 2^-table_bits or more, and an escape.
  static Alphabet fitted(std::vector<std::uint32_t> sample, int bits, int table_bits);

  static Alphabet read(BitReader& in);
  void write(BitWriter& out) const;

  /// The precision with which `logarithmic` gives these tokens, or these and more, if there is one.
  std::optional<int> logarithmic_precision() const;

  bool operator==(const Alphabet&) const = default;

  std::vector<Token> tokens;
  bool has_escape = false;
};

}  // namespace femto::entropy
