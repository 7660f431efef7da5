#include "femto/entropy/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace femto::entropy {
namespace {

constexpr std::uint64_t most_root = 1023;

}  // namespace

Model::Model(Alphabet alphabet, int table_bits, std::span<const std::uint32_t> counts)
    : alphabet_(std::move(alphabet)), table_bits_(table_bits) {
  const std::size_t tokens = alphabet_.tokens.size();
  const auto table_size = static_cast<double>(1 << table_bits);
  for (; !counts.empty(); counts = counts.subspan(tokens)) {
    const double per_slot = std::accumulate(counts.begin(), counts.begin() + tokens, 0.0) / table_size;
    for (const std::uint32_t count : counts.first(tokens)) {
      // Every token gets one slot for nothing, and finer steps than a fraction of a slot would be lost.
      const double weight =
          count > 0 ? std::max(count / per_slot - 1, 0.0) * std::min(per_slot, 32.0) / 2 : 0;
      roots_.push_back(static_cast<std::uint16_t>(count > 0 ? 1 + std::lround(std::sqrt(weight)) : 0));
    }
  }
}

void Model::write(BitWriter& out) const {
  alphabet_.write(out);
  out.number(most_table_bits - table_bits_);
  out.number(contexts() - 1);
  const auto occurs = [](std::uint16_t root) { return root > 0; };
  for (auto begin = roots_.begin(); begin != roots_.end(); begin += std::ssize(alphabet_.tokens)) {
    const auto last = std::find_if(std::reverse_iterator(begin + std::ssize(alphabet_.tokens)),
                                   std::reverse_iterator(begin), occurs)
                          .base();
    const auto first = std::find_if(begin, last, occurs);
    out.number(last - first);
    if (first != last) out.number(first - begin);
    for (int previous = 0; const std::uint16_t root : std::span(first, last))
      out.difference(root - std::exchange(previous, root));
  }
}

Model Model::read(BitReader& in) {
  Model model;
  model.alphabet_ = Alphabet::read(in);
  model.table_bits_ = most_table_bits - static_cast<int>(in.number(most_table_bits - least_table_bits));
  const std::size_t tokens = model.alphabet_.tokens.size();
  model.roots_.resize((in.number(most_contexts - 1) + 1) * tokens);
  for (std::size_t begin = 0; begin < model.roots_.size(); begin += tokens) {
    const std::size_t count = in.number(tokens), first = count > 0 ? in.number(tokens - count) : 0;
    for (std::uint16_t previous = 0;
         std::uint16_t& root : std::span(model.roots_).subspan(begin + first, count))
      previous = root = static_cast<std::uint16_t>(in.following(previous, most_root));
  }
  return model;
}

std::vector<Slots> Model::slots() const {
  const std::size_t tokens = alphabet_.tokens.size();
  std::vector<Slots> all(roots_.size());
  for (std::size_t begin = 0; begin < roots_.size(); begin += tokens) {
    const std::span roots = std::span(roots_).subspan(begin, tokens);
    std::uint64_t total = 0, spare = 1U << table_bits_, running = 0;
    for (const std::uint64_t root : roots)
      total += root > 0 ? (root - 1) * (root - 1) : 0, spare -= root > 0 ? 1 : 0;
    std::uint32_t used = 0, end = 0;
    for (std::size_t token = 0; token < tokens; ++token) {
      if (roots[token] == 0) continue;
      running += std::uint64_t{roots[token] - 1U} * (roots[token] - 1U);
      const auto first = std::exchange(
          end, static_cast<std::uint32_t>(++used + (total > 0 ? running * spare / total : spare)));
      all[begin + token] = {static_cast<std::uint16_t>(first), static_cast<std::uint16_t>(end - first)};
    }
    if (used == 0) all[begin].count = static_cast<std::uint16_t>(spare);
  }
  return all;
}

}  // namespace femto::entropy
