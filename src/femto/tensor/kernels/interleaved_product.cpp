#include "femto/tensor/kernels/interleaved_product.hpp"

#include <algorithm>

#include "femto/compute/vectors.hpp"
#include "femto/tensor/kernels/unrolled.hpp"

namespace femto::tensor {
namespace {

// The offsets of a block of the rows, the columns or the sums.
struct InterleavedSide {
  InterleavedSide(const Nest& nest, Nest::Part part, std::int64_t start, int most)
      : count(static_cast<int>(lesser(most, nest.size[part] - start))) {
    for (int i = 0; i < count; ++i) at[i] = nest.locate(part, start + i);
  }

  int count;
  Offsets at[InterleavedBlocking::max_side];
};

// A packed factor is [tile][vector of members][sum][place in the tile][lane].
template <class T>
struct InterleavedBlock {
  using Vectors = compute::Vectors<T>;
  using Lanes = compute::Lanes<T>;
  using Side = InterleavedSide;
  static constexpr int width = Vectors::width;
  // No factor is broadcast, so a tile holds a register for each of its rows and one for a column.
  static constexpr bool has_32_registers = width * sizeof(T) >= 64;
  static constexpr int height = has_32_registers ? 4 : 3, breadth = has_32_registers ? 6 : 4;

  int members, vectors;
  const Side& sums;

  int lanes_of(int vector) const { return std::min(members - vector * width, +width); }

  template <int places>
  void pack(const T* from, const Side& free, std::int64_t Offsets::* array, T* packed) const {
    const int vector_size = sums.count * places * width;
    for (int i = 0; i < pieces_of(free.count, places) * places; ++i) {
      // Past the edge the last index is repeated. The runs are too short for the hardware to foresee.
      const T* const now = from + free.at[std::min(i, free.count - 1)].*array;
      const T* const next = from + free.at[std::min(i + 1, free.count - 1)].*array;
      T* const to = packed + i / places * vectors * vector_size + i % places * width;
      for (int sum = 0; sum < sums.count; ++sum) {
        for (int v = 0; v < vectors; ++v) {
          const std::int64_t offset = sums.at[sum].*array + v * width;
          Vectors::prefetch_for_later(next + offset);
          Vectors::store(Vectors::load_first(now + offset, lanes_of(v)),
                         to + v * vector_size + sum * places * width);
        }
      }
    }
  }

  __attribute__((flatten)) void multiply(const T* packed_a, const T* packed_b, T* c, const Side& rows,
                                         const Side& columns, T alpha, T beta) const {
    for (int top = 0; top < rows.count; top += height) {
      const T* b = packed_b;
      for (int left = 0; left < columns.count; left += breadth) {
        const T* a = packed_a + top * vectors * sums.count * width;
        for (int v = 0; v < vectors; ++v) {
          const auto for_outputs = [&](auto work) {
            unrolled<height, breadth>([&](int i, int j) {
              if (top + i < rows.count && left + j < columns.count)
                work(i, j, c + rows.at[top + i].c + columns.at[left + j].c + v * width);
            });
          };
          for_outputs([](int, int, const T* to) { Vectors::prefetch(to + width); });
          Lanes tile[height][breadth];
          unrolled<height, breadth>([&](int i, int j) { tile[i][j] = T(0); });
          FEMTO_UNROLL(1)
          for (int sum = sums.count; sum > 0; --sum, a += height * width, b += breadth * width) {
            unrolled<breadth, height>([&](int j, int i) {
              tile[i][j] = fma(Vectors::load(a + i * width), Vectors::load(b + j * width), tile[i][j]);
            });
          }
          for_outputs([&, lanes = lanes_of(v)](int i, int j, T* to) {
            Lanes value = Lanes(alpha) * tile[i][j];
            if (beta != 0) value += Lanes(beta) * Vectors::load_first(to, lanes);
            Vectors::store_first(value, to, lanes);
          });
        }
      }
    }
  }
};

}  // namespace

template <class T>
void InterleavedProduct<T>::operator()(compute::Group task) const {
  using Block = InterleavedBlock<T>;
  auto index = static_cast<std::int64_t>(task.index());
  const auto take_start = [&index](std::int64_t total, int step) {
    const std::int64_t pieces = pieces_of(total, step), start = index % pieces * step;
    index /= pieces;
    return start;
  };
  const InterleavedSide columns(nest, Nest::columns, take_start(nest.size[Nest::columns], blocking.columns),
                                blocking.columns);
  const InterleavedSide rows(nest, Nest::rows, take_start(nest.size[Nest::rows], blocking.rows),
                             blocking.rows);
  const std::int64_t first = take_start(members, blocking.members);
  const int count = static_cast<int>(lesser(blocking.members, members - first));
  const Offsets at = nest.locate(Nest::batch, index);

  T* const packed_a = task.scratch<T>(blocking.packed_size(blocking.rows)).address();
  T* const packed_b = task.scratch<T>(blocking.packed_size(blocking.columns)).address();
  for (std::int64_t start = 0; start < nest.size[Nest::sums]; start += blocking.depth) {
    const InterleavedSide sums(nest, Nest::sums, start, blocking.depth);
    const Block block{count, static_cast<int>(pieces_of(count, Block::width)), sums};
    block.template pack<Block::height>(static_cast<const T*>(operands.a) + at.a + first, rows, &Offsets::a,
                                       packed_a);
    block.template pack<Block::breadth>(static_cast<const T*>(operands.b) + at.b + first, columns,
                                        &Offsets::b, packed_b);
    block.multiply(packed_a, packed_b, static_cast<T*>(operands.c) + at.c + first, rows, columns,
                   static_cast<T>(operands.alpha.re), start == 0 ? static_cast<T>(operands.beta.re) : T(1));
  }
}
FEMTO_CPU_KERNEL(InterleavedProduct<float>);
FEMTO_CPU_KERNEL(InterleavedProduct<double>);

}  // namespace femto::tensor
