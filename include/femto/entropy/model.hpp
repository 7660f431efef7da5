#pragma once

#include <span>

#include "femto/entropy/alphabet.hpp"

namespace femto::entropy {

/// The probability of each token in each context. It is stored as the square roots of counts, which is all
/// the precision that counts have.
class Model {
 public:
  static constexpr std::size_t most_contexts = 1024;
  static constexpr int least_table_bits = 8, most_table_bits = 12;

  /// `counts` is by context and then token. A token that was never counted cannot be coded.
  Model(Alphabet alphabet, int table_bits, std::span<const std::uint32_t> counts);

  static Model read(BitReader& in);
  void write(BitWriter& out) const;

  const Alphabet& alphabet() const { return alphabet_; }
  int table_bits() const { return table_bits_; }
  std::size_t contexts() const { return roots_.size() / alphabet_.tokens.size(); }

  /// By context and then token. A context that was never counted gives all of its slots to the first token.
  std::vector<Slots> slots() const;

 private:
  Model() = default;

  Alphabet alphabet_;
  int table_bits_ = 0;
  std::vector<std::uint16_t> roots_;  // 0 for a token that does not occur, else 1 + the root of its weight
};

}  // namespace femto::entropy
