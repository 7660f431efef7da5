#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <vector>

#include "femto/generate/model/legs.hpp"

namespace femto::generate {

/// A product of traces, open chains and epsilon tensors of colour, as the label that follows each label.
///
/// With all particles incoming, a colour line starts at an antitriplet and ends at a triplet. An octet has
/// both ends, and stands for the matrix t = sqrt(2) T between them. A sextet is a symmetric pair of triplets:
/// its label and that label's twin. Three lines may end together in a junction, which is the epsilon tensor
/// of their labels in ascending order, or start together from one.
class Flow {
 public:
  /// Labels below `max_legs` are external particles; then come a current's free index and a vertex's slots.
  static constexpr int open = max_legs;
  static constexpr int slot(int index) { return open + 1 + index; }
  /// A vertex may have a sextet in this many of its first slots.
  static constexpr int sextet_slots = 4;
  static constexpr int twin(int label) { return slot(max_vertex_legs) + label; }
  static constexpr bool has_twin(int label) { return label < slot(sextet_slots); }
  /// A line that runs from one junction straight into another passes one of these labels.
  static constexpr int bridges = 2;
  static constexpr int bridge(int index) { return twin(slot(sextet_slots)) + index; }
  static constexpr int labels = 40;
  static constexpr int none = -1;

  /// In place of a label, `junction(i)` is the i-th junction where lines end, or the i-th where they start.
  static constexpr int junctions = 3;
  static constexpr int junction(int index) { return 60 + index; }
  static constexpr bool is_junction(int label) { return label >= junction(0); }
  enum class End { of_lines, start_of_lines };

  int next(int label) const { return (byte(label) & next_bits) - 1; }
  int previous(int label) const;
  /// `to` may be `none`. The end of a line that came from a junction is freed with `detach`.
  void link(int from, int to) {
    is_junction(from) ? set_byte(to, (byte(to) & next_bits) | (from - junction(-1)) << 6)
                      : set_byte(from, (byte(from) & ~next_bits) | (to + 1));
  }
  void detach(int label) { set_byte(label, byte(label) & next_bits); }

  bool has_junctions() const;
  /// Whether some octet's line runs back into itself, which is the trace of one matrix.
  bool has_lone_trace() const;
  /// The labels at a junction, in ascending order.
  std::vector<int> members(int junction, End end) const;
  /// The first junction of that kind which is not in use. Throws `InputError` if there is none.
  int free_junction(End end) const;
  /// Numbers the junctions by their lowest labels, so that equal flows compare equal.
  void sort_junctions();

  /// For flows with no label and no junction in common.
  friend Flow operator|(Flow a, const Flow& b) {
    for (std::size_t i = 0; i < a.words_.size(); ++i) a.words_[i] |= b.words_[i];
    return a;
  }
  bool operator==(const Flow&) const = default;
  /// Later labels weigh more, but for the twins, which are seldom in use.
  std::strong_ordering operator<=>(const Flow& other) const {
    for (const int i : {2, 1, 0, 3}) {
      if (words_[i] != other.words_[i]) return words_[i] <=> other.words_[i];
    }
    return words_[4] <=> other.words_[4];
  }

  struct Hash {
    std::size_t operator()(const Flow& flow) const;
  };

 private:
  // A label's byte has what follows it, plus one, and above that the junction that it follows, from 1.
  static constexpr int next_bits = 63;
  int byte(int label) const { return static_cast<int>(words_[label / 8] >> (label % 8 * 8) & 255); }
  void set_byte(int label, int value) {
    words_[label / 8] ^= static_cast<std::uint64_t>(byte(label) ^ value) << (label % 8 * 8);
  }

  std::array<std::uint64_t, labels / 8> words_{};
};
static_assert(Flow::bridge(Flow::bridges) == Flow::labels);

}  // namespace femto::generate
