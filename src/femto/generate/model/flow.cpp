#include "femto/generate/model/flow.hpp"

#include <algorithm>
#include <bit>

#include "femto/core/error.hpp"

namespace femto::generate {
namespace {

// The searches below look at the eight labels of a word at once.
constexpr std::uint64_t in_every_byte(std::uint64_t value) { return value * 0x0101010101010101; }

// A bit in each byte whose low six bits are those of the pattern. Only the lowest such bit is certain.
constexpr std::uint64_t matching_bytes(std::uint64_t word, std::uint64_t pattern) {
  return (((word & in_every_byte(63)) ^ pattern) - in_every_byte(1)) & in_every_byte(128);
}

}  // namespace

int Flow::previous(int label) const {
  if (const int number = byte(label) >> 6; number > 0) return junction(number - 1);
  for (std::size_t i = 0; i < words_.size(); ++i) {
    if (const std::uint64_t found = matching_bytes(words_[i], in_every_byte(label + 1)); found != 0)
      return static_cast<int>(8 * i) + std::countr_zero(found) / 8;
  }
  return none;
}

bool Flow::has_junctions() const {
  // Adding 3 carries the codes of the junctions, 61 to 63, into the high bits.
  std::uint64_t high = 0;
  for (const std::uint64_t word : words_) high |= word | ((word & in_every_byte(63)) + in_every_byte(3));
  return (high & in_every_byte(192)) != 0;
}

bool Flow::has_lone_trace() const {
  constexpr std::uint64_t own_codes = 0x0807060504030201;
  std::uint64_t found = 0;
  for (std::size_t i = 0; i < words_.size(); ++i)
    found |= matching_bytes(words_[i], own_codes + in_every_byte(8 * i));
  return found != 0;
}

std::vector<int> Flow::members(int of_junction, End end) const {
  std::vector<int> found;
  for (int label = 0; label < labels; ++label) {
    if ((end == End::of_lines ? next(label) : junction((byte(label) >> 6) - 1)) == of_junction)
      found.push_back(label);
  }
  return found;
}

int Flow::free_junction(End end) const {
  for (int index = 0; index < junctions; ++index) {
    if (members(junction(index), end).empty()) return junction(index);
  }
  throw InputError("it is too large: the limit is three colour epsilons of each kind");
}

void Flow::sort_junctions() {
  for (const End end : {End::of_lines, End::start_of_lines}) {
    std::vector<std::vector<int>> all;
    for (int index = 0; index < junctions; ++index) {
      if (auto found = members(junction(index), end); !found.empty()) all.push_back(std::move(found));
    }
    std::ranges::sort(all);
    for (int index = 0; index < std::ssize(all); ++index) {
      for (const int label : all[index])
        end == End::of_lines ? link(label, junction(index)) : link(junction(index), label);
    }
  }
}

std::size_t Flow::Hash::operator()(const Flow& flow) const {
  std::uint64_t hash = 0;
  for (const std::uint64_t word : flow.words_) hash = std::rotl(hash, 23) * 0x9e3779b97f4a7c15 + word;
  return hash;
}

}  // namespace femto::generate
