#pragma once

// Copies a block of a tensor into panels: packed[panel][sum][place] = from[free[panel, place] + sums[sum]].
//
// The micro-kernel then reads its factors in order. Where the tensor's contiguous axis is not the one that
// the panel needs, a square of vectors is loaded along the first and transposed in registers.

#include <algorithm>

#include "femto/compute/vectors.hpp"
#include "femto/tensor/kernels/products.hpp"

namespace femto::tensor {

/// The offsets of a block's indices in one array. The last is repeated `Blocking::padding` times.
struct OffsetList {
  const std::int64_t* at;
  int count;

  bool is_contiguous(int start, int length, int distance = 1) const {
    if (start + (length - 1) * distance >= count) return false;
    for (int i = 1; i < length; ++i) {
      if (at[start + i * distance] != at[start] + i) return false;
    }
    return true;
  }
};

/// A panel need not be a whole number of vectors. Its last vector then spills into the next sum's places, so
/// a panel is filled from its last vector to its first, and each in the order of the sums.
template <class T, int panel>
class Packer {
 public:
  Packer(const T* from, OffsetList free, OffsetList sums, T* packed)
      : from_(from), free_(free), sums_(sums), packed_(packed) {}

  static int panel_size(int depth) { return panel * depth + Blocking::padding; }

  void pack(Neighbours neighbours) const {
    const bool can_interleave = panel % width == 0;
    if (width > 1 && neighbours.in_sums && (neighbours.distance == 1 || can_interleave)) {
      pack_along_sums(neighbours.distance);
    } else if (width > 1 && !neighbours.in_sums && neighbours.distance % width == 0 && can_interleave) {
      pack_across_panels(neighbours.distance);
    } else {
      constexpr int lines_in_flight = 16;
      for (int sum = 0; sum < sums_.count; sum += lines_in_flight)
        for_each_vector([&](int start) { copy(start, sum, std::min(sum + lines_in_flight, sums_.count)); });
    }
  }

 private:
  using Vectors = compute::Vectors<T>;
  static constexpr int width = Vectors::width;

  T* place(int index) const { return packed_ + index / panel * panel_size(sums_.count) + index % panel; }

  template <class Work>
  void for_each_vector(Work work) const {
    for (int start = 0; start < free_.count; start += panel) {
      for (int lane = (panel - 1) / width * width; lane >= 0; lane -= width) {
        // An empty vector of a panel with spills is filled all the same, to keep its sums finite.
        if (start + lane < free_.count || panel % width != 0) work(start + lane);
      }
    }
  }

  void copy(int start, int first_sum, int end_sum) const {
    T* const to = place(start);
    const std::int64_t* const sums = sums_.at;
    if (free_.is_contiguous(start, width)) {
      const T* const from = from_ + free_.at[start];
      for (int sum = first_sum; sum < end_sum; ++sum)
        Vectors::store(Vectors::load(from + sums[sum]), to + sum * panel);
      return;
    }
    for (int lane = 0; lane < std::min(width, panel - start % panel); ++lane) {
      const T* const from = from_ + free_.at[start + lane];
      for (int sum = first_sum; sum < end_sum; ++sum) to[sum * panel + lane] = from[sums[sum]];
    }
  }

  void pack_along_sums(int distance) const {
    bool taken[Blocking::max_depth] = {};
    std::int16_t leaders[Blocking::max_depth], strays[Blocking::max_depth];
    int leader_count = 0, stray_count = 0;
    for (int sum = 0; sum < sums_.count; ++sum) {
      if (taken[sum]) continue;
      const bool leads = sums_.is_contiguous(sum, width, distance);
      (leads ? leaders[leader_count++] : strays[stray_count++]) = static_cast<std::int16_t>(sum);
      for (int i = 0; leads && i < width; ++i) taken[sum + i * distance] = true;
    }
    const std::int64_t* const sums = sums_.at;
    for_each_vector([&](int start) {
      const T* from[width];
      for (int lane = 0; lane < width; ++lane) from[lane] = from_ + free_.at[start + lane];
      T* const to = place(start);
      for (int i = 0; i < leader_count; ++i) {
        const int sum = leaders[i];
        compute::Lanes<T> square[width];
        for (int lane = 0; lane < width; ++lane) square[lane] = Vectors::load(from[lane] + sums[sum]);
        Vectors::transpose(square);
        for (int lane = 0; lane < width; ++lane)
          Vectors::store(square[lane], to + (sum + lane * distance) * panel);
      }
      for (int i = 0; i < stray_count; ++i) copy(start, strays[i], strays[i] + 1);
    });
  }

  // The lanes follow the output's fastest axis, and the factor's own fastest axis comes next.
  void pack_across_panels(int distance) const {
    bool taken[Blocking::max_side / width + 1] = {};
    const std::int64_t* const sums = sums_.at;
    for (int start = 0; start < free_.count; start += width) {
      if (taken[start / width]) continue;
      bool leads = true;
      for (int lane = 0; lane < width; ++lane)
        leads = leads && free_.is_contiguous(start + lane, width, distance);
      if (!leads) {
        copy(start, 0, sums_.count);
        continue;
      }
      const T* from[width];
      T* to[width];
      for (int lane = 0; lane < width; ++lane) {
        taken[(start + lane * distance) / width] = true;
        from[lane] = from_ + free_.at[start + lane];
        to[lane] = place(start + lane * distance);
      }
      for (int sum = 0, depth = sums_.count; sum < depth; ++sum) {
        compute::Lanes<T> square[width];
        for (int lane = 0; lane < width; ++lane) square[lane] = Vectors::load(from[lane] + sums[sum]);
        Vectors::transpose(square);
        for (int lane = 0; lane < width; ++lane) Vectors::store(square[lane], to[lane] + sum * panel);
      }
    }
  }

  const T* from_;
  OffsetList free_, sums_;
  T* packed_;
};

/// The cache lines of the blocks that are packed next. The micro-kernel asks for them one by one, so that
/// they arrive while it works.
template <class T>
struct LinesAhead {
  const T** next;
  const T** end;

  void add(const T* from, OffsetList free, OffsetList sums, Neighbours neighbours, const T** limit) {
    const OffsetList fast = neighbours.in_sums ? sums : free, slow = neighbours.in_sums ? free : sums;
    constexpr std::int64_t line = 64 / sizeof(T);
    std::int64_t starts[Blocking::max_side];
    int count = 0;
    for (int i = 0; i < fast.count; ++i) {
      const bool follows = i >= neighbours.distance && fast.at[i - neighbours.distance] + 1 == fast.at[i];
      if (!follows || fast.at[i] % line == 0) starts[count++] = fast.at[i];
    }
    if (count * slow.count > limit - end) return;
    const T** out = end;
    for (int i = 0; i < slow.count; ++i) {
      const T* const base = from + slow.at[i];
      for (int j = 0; j < count; ++j) *out++ = base + starts[j];
    }
    end = out;
  }
};

}  // namespace femto::tensor
