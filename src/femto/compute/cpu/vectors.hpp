#pragma once

#include <algorithm>

#include <hwy/cache_control.h>

#include "femto/compute/cpu/lanes.hpp"

namespace femto::compute {

/// Moves `Lanes<T>` to and from plain memory, which need not be aligned.
template <class T>
struct Vectors {
  static constexpr int width = Lanes<T>::width;

  FEMTO_INLINE static Lanes<T> load(const T* from) { return Lanes<T>(simd::LoadU(lane_tag<T>, from)); }
  FEMTO_INLINE static void store(Lanes<T> values, T* to) { simd::StoreU(values.raw, lane_tag<T>, to); }

  /// These touch only the first `count` values, of 1 to `width`.
  FEMTO_INLINE static Lanes<T> load_first(const T* from, int count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    return Lanes<T>(simd::MaskedLoad(simd::FirstN(lane_tag<T>, count), lane_tag<T>, from));
#else
    T padded[width];
    for (int lane = 0; lane < width; ++lane) padded[lane] = from[std::min(lane, count - 1)];
    return load(padded);
#endif
  }
  FEMTO_INLINE static void store_first(Lanes<T> values, T* to, int count) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3
    simd::BlendedStore(values.raw, simd::FirstN(lane_tag<T>, count), lane_tag<T>, to);
#else
    store_halves(lane_tag<T>, values.raw, to, count);  // AVX2's masked store takes some 20 cycles on AMD
#endif
  }

  /// Stores past the caches, to an aligned address. Call `end_streams` before another thread reads it.
  FEMTO_INLINE static void stream(Lanes<T> values, T* to) { simd::Stream(values.raw, lane_tag<T>, to); }
  FEMTO_INLINE static void end_streams() { hwy::FlushStream(); }

  /// Asks for a cache line that is needed soon, or only later. The address need not be valid.
  FEMTO_INLINE static void prefetch(const T* address) { __builtin_prefetch(address, 0, 3); }
  FEMTO_INLINE static void prefetch_for_later(const T* address) { __builtin_prefetch(address, 0, 2); }

  FEMTO_INLINE static void transpose([[maybe_unused]] Lanes<T> (&rows)[width]) {
#if HWY_TARGET != HWY_SCALAR
    constexpr auto tag = lane_tag<T>;
    if constexpr (width == 4 && sizeof(T) == 8) {
      const auto even_top = simd::InterleaveLower(tag, rows[0].raw, rows[1].raw);
      const auto odd_top = simd::InterleaveUpper(tag, rows[0].raw, rows[1].raw);
      const auto even_bottom = simd::InterleaveLower(tag, rows[2].raw, rows[3].raw);
      const auto odd_bottom = simd::InterleaveUpper(tag, rows[2].raw, rows[3].raw);
      rows[0].raw = simd::ConcatLowerLower(tag, even_bottom, even_top);
      rows[1].raw = simd::ConcatLowerLower(tag, odd_bottom, odd_top);
      rows[2].raw = simd::ConcatUpperUpper(tag, even_bottom, even_top);
      rows[3].raw = simd::ConcatUpperUpper(tag, odd_bottom, odd_top);
    } else {
      // Each pass rotates the bits of (row, lane) by one place.
#pragma GCC unroll 4
      for (int pass = 1; pass < width; pass *= 2) {
        Lanes<T> dealt[width];
        for (int i = 0; i < width / 2; ++i) {
          dealt[i].raw = simd::ConcatEven(tag, rows[2 * i + 1].raw, rows[2 * i].raw);
          dealt[i + width / 2].raw = simd::ConcatOdd(tag, rows[2 * i + 1].raw, rows[2 * i].raw);
        }
        for (int i = 0; i < width; ++i) rows[i] = dealt[i];
      }
    }
#endif
  }

 private:
  template <class Tag>
  FEMTO_INLINE static void store_halves(Tag tag, simd::Vec<Tag> values, T* to, [[maybe_unused]] int count) {
#if HWY_TARGET != HWY_SCALAR
    constexpr int lanes = simd::MaxLanes(Tag{});
    if constexpr (lanes > 1) {
      if (count < lanes) {
        const simd::Half<Tag> half;
        if (count <= lanes / 2) return store_halves(half, simd::LowerHalf(half, values), to, count);
        simd::StoreU(simd::LowerHalf(half, values), half, to);
        return store_halves(half, simd::UpperHalf(half, values), to + lanes / 2, count - lanes / 2);
      }
    }
#endif
    simd::StoreU(values, tag, to);
  }
};

}  // namespace femto::compute
