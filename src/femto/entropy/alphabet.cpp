#include "femto/entropy/alphabet.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>

#include "femto/compute/view.hpp"

namespace femto::entropy {
namespace {

/// Halves ranges for as long as that saves more bits than a token costs.
struct RangeSplitter {
  double total, least_count, token_cost;
  std::vector<Token> tokens;

  /// Appends the best tokens for sorted values within a range, and returns their cost in bits.
  double cover(std::span<const std::uint32_t> values, Token range) {
    constexpr double risk_of_escapes = 4;  // in a half where the sample happens to have no value
    if (values.empty()) return risk_of_escapes;
    const auto count = static_cast<double>(values.size()), share = std::max(count, least_count);
    const double whole =
        token_cost + count * (range.bits + std::log2(total / share)) + (share - count) * std::numbers::log2e;
    const std::size_t before = tokens.size();
    if (range.bits > 0) {
      const Token lower{range.first, range.bits - 1}, upper{range.first + (1U << lower.bits), lower.bits};
      const auto middle = std::ranges::lower_bound(values, upper.first);
      double halves = cover({values.begin(), middle}, lower);
      halves += cover({middle, values.end()}, upper);
      if (halves < whole) return halves;
    }
    tokens.resize(before);
    tokens.push_back(range);
    return whole;
  }
};

std::uint64_t end_of(Token token) { return token.first + (std::uint64_t{1} << token.bits); }

Token logarithmic_token(std::uint64_t first, int precision) {
  const int uncoded = std::max(static_cast<int>(std::bit_width(first)) - 1 - precision, 0);
  return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(uncoded)};
}

}  // namespace

Alphabet Alphabet::logarithmic(int precision, int bits) {
  Alphabet alphabet;
  for (std::uint64_t first = 0; first >> bits == 0; first = end_of(alphabet.tokens.back())) {
    alphabet.tokens.push_back(logarithmic_token(first, precision));
    if (alphabet.tokens.size() > most_tokens) throw InputError("an alphabet has at most 256 tokens");
  }
  return alphabet;
}

std::optional<int> Alphabet::logarithmic_precision() const {
  const auto single = static_cast<std::size_t>(std::ranges::count(tokens, 0U, &Token::bits));
  if (has_escape || single == 0) return std::nullopt;
  const int precision = std::max(static_cast<int>(std::bit_width(single - 1)) - 1, 0);
  std::uint64_t first = 0;
  for (const Token token : tokens) {
    if (token != logarithmic_token(first, precision)) return std::nullopt;
    first = end_of(token);
  }
  return precision;
}

Alphabet Alphabet::fitted(std::vector<std::uint32_t> sample, int bits, int table_bits) {
  std::ranges::sort(sample);
  const Token all{0, static_cast<std::uint32_t>(bits)};
  const auto total = static_cast<double>(sample.size());
  RangeSplitter splitter{total, std::ldexp(total, -table_bits), 6};
  do {
    splitter.tokens.clear();
    splitter.token_cost *= 1.5;
    splitter.cover(sample, all);
  } while (splitter.tokens.size() >= most_tokens);
  splitter.tokens.push_back(all);
  return {std::move(splitter.tokens), true};
}

void Alphabet::write(BitWriter& out) const {
  out.number(tokens.size() - 1);
  out.put(has_escape ? 1 : 0, 1);
  std::uint64_t end = 0;
  std::int64_t bits = 0;
  for (const Token& token : tokens) {
    out.difference(token.bits - std::exchange(bits, token.bits));
    if (!has_escape || &token != &tokens.back()) out.number((token.first - end) >> bits);
    end = end_of(token);
  }
}

Alphabet Alphabet::read(BitReader& in) {
  const std::size_t count = in.number(most_tokens - 1) + 1;
  Alphabet alphabet{.has_escape = in.get(1) != 0};
  std::uint64_t end = 0;
  std::uint32_t bits = 0;
  while (alphabet.tokens.size() < count) {
    bits = static_cast<std::uint32_t>(in.following(bits, 32));
    std::uint64_t first = 0;
    if (!alphabet.has_escape || alphabet.tokens.size() + 1 < count) {
      const std::uint64_t size = std::uint64_t{1} << bits;
      first = compute::round_up(end, size) + in.number(UINT32_MAX >> std::min(bits, 31U)) * size;
      end = first + size;
      if (end > std::uint64_t{1} << 32) throw Damaged("a token lies beyond 32 bits");
    }
    alphabet.tokens.push_back({static_cast<std::uint32_t>(first), bits});
  }
  return alphabet;
}

}  // namespace femto::entropy
