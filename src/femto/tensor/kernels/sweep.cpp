// Plain loops over runs, which the compiler vectorises. Sums are in double, as those of `Permute` are.

#include "femto/tensor/kernels/sweep.hpp"

#include <algorithm>

#include "femto/compute/vectors.hpp"

namespace femto::tensor {
namespace {

template <class T, bool is_complex>
class TileSweep {
 public:
  using Value = std::conditional_t<is_complex, Complex<double>, double>;

  TileSweep(const Sweep<T>& job, compute::Group& group)
      : job_(job), down_(job.nest.fastest(Nest::rows)), across_(job.nest.fastest(Nest::columns)) {
    const auto index = static_cast<std::int64_t>(group.index());
    const std::int64_t tiles_across = pieces_of(across_.extent, job.tile.columns),
                       tiles_down = pieces_of(down_.extent, job.tile.rows);
    const std::int64_t left = index % tiles_across * job.tile.columns,
                       top = index / tiles_across % tiles_down * job.tile.rows;
    const Offsets member = job.nest.locate(Nest::batch, index / tiles_across / tiles_down);
    rows_ = lesser(job.tile.rows, down_.extent - top);
    columns_ = lesser(job.tile.columns, across_.extent - left);
    a_ = static_cast<const T*>(job.operands.a) + member.a + top * down_.a + left * across_.a;
    c_ = static_cast<T*>(job.operands.c) + member.c + top * down_.c + left * across_.c;
    if (job.operands.b != nullptr)
      b_ = static_cast<const T*>(job.operands.b) + member.b + top * down_.b + left * across_.b;
    scratch_ = group.scratch<double>(job.tile.scratch_bytes() / sizeof(double)).address();
  }

  void run() const {
    switch (job_.tile.reads) {
      case SweepTile::Reads::along_sums:
        return dot_products();
      case SweepTile::Reads::short_sums:
        return write_short_sums();
      case SweepTile::Reads::along_rows:
        return write_terms(turn(), reals * columns_);
      case SweepTile::Reads::along_columns:
        return job_.nest.size[Nest::sums] == 1 ? write_terms(a_, down_.a) : write_sums();
    }
  }

 private:
  static constexpr std::int64_t reals = is_complex ? 2 : 1;

  static Value load(const T* run, std::int64_t i) {
    if constexpr (is_complex) {
      return {run[2 * i], run[2 * i + 1]};
    } else {
      return run[i];
    }
  }
  static void store(Value value, T* run, std::int64_t i) {
    if constexpr (is_complex) {
      run[2 * i] = static_cast<T>(value.re), run[2 * i + 1] = static_cast<T>(value.im);
    } else {
      run[i] = static_cast<T>(value);
    }
  }
  static Value value_of(Complex<double> factor) {
    if constexpr (is_complex) {
      return factor;
    } else {
      return factor.re;
    }
  }

  /// Hands `use` the terms of one run, as a function of their place.
  template <class Use>
  void with_terms(const T* a, std::int64_t in_b, std::int64_t b_stride, Use use) const {
    if (b_ == nullptr) return use([a](std::int64_t i) { return load(a, i); });
    if (b_stride == 0) return use([a, b = load(b_ + in_b, 0)](std::int64_t i) { return load(a, i) * b; });
    use([a, b = b_ + in_b](std::int64_t i) { return load(a, i) * load(b, i); });
  }

  template <class Source>
  void write(std::int64_t row, Source source) const {
    const Operands& operands = job_.operands;
    const Value alpha = value_of(operands.alpha), beta = value_of(operands.beta);
    const std::int64_t columns = columns_;
    T* const to = c_ + row * down_.c;
    // A complex factor of one would turn an infinity into NaN.
    const bool scales = !is_complex || operands.alpha.re != 1 || operands.alpha.im != 0;
    const auto scaled = [&](std::int64_t i) { return scales ? alpha * source(i) : source(i); };
    if (operands.beta.is_zero()) {
      for (std::int64_t i = 0; i < columns; ++i) store(scaled(i), to, i);
    } else {
      for (std::int64_t i = 0; i < columns; ++i) store(scaled(i) + beta * load(to, i), to, i);
    }
  }

  void write_terms(const T* a, std::int64_t row_stride) const {
    for (std::int64_t row = 0; row < rows_; ++row)
      with_terms(a + row * row_stride, row * down_.b, across_.b, [&](auto term) { write(row, term); });
  }

  template <class Work>
  void for_each_run_of_sums(Work work) const {
    const Axis& run = job_.nest.fastest(Nest::sums);
    for (std::int64_t start = 0; start < job_.nest.size[Nest::sums]; start += run.extent)
      work(job_.nest.locate(Nest::sums, start), run);
  }

  void write_sums() const {
    auto* const sums = reinterpret_cast<Value*>(scratch_);
    const auto add = [sums, columns = columns_](auto term) {
      for (std::int64_t i = 0; i < columns; ++i) sums[i] = sums[i] + term(i);
    };
    for (std::int64_t row = 0; row < rows_; ++row) {
      std::fill_n(sums, columns_, Value{});
      for_each_run_of_sums([&](Offsets at, const Axis& run) {
        for (std::int64_t k = 0; k < run.extent; ++k)
          with_terms(a_ + row * down_.a + at.a + k * run.a, row * down_.b + at.b + k * run.b, across_.b, add);
      });
      write(row, [sums](std::int64_t i) { return sums[i]; });
    }
  }

  void write_short_sums() const {
    const Axis run = job_.nest.fastest(Nest::sums);
    const auto write_with = [&](std::int64_t row, auto term) {
      write(row, [&](std::int64_t i) {
        Value sum{};
        FEMTO_UNROLL(4)  // too short to be vectorised
        for (std::int64_t k = 0; k < run.extent; ++k) sum = sum + term(i, k);
        return sum;
      });
    };
    for (std::int64_t row = 0; row < rows_; ++row) {
      const auto of_a = [a = a_ + row * down_.a, step = across_.a, run](std::int64_t i, std::int64_t k) {
        return load(a + i * step + k * run.a, 0);
      };
      if (b_ == nullptr) {
        write_with(row, of_a);
        continue;
      }
      write_with(row, [of_a, b = b_ + row * down_.b, step = across_.b, run](std::int64_t i, std::int64_t k) {
        return of_a(i, k) * load(b + i * step + k * run.b, 0);
      });
    }
  }

  // The number of partial sums is fixed, so that every instruction set gives the same bits.
  Value dot_product(std::int64_t in_a, std::int64_t in_b) const {
    constexpr std::int64_t parts = 16;
    Value sums[parts] = {}, rest{};
    for_each_run_of_sums([&](Offsets at, const Axis& run) {
      with_terms(a_ + in_a + at.a, in_b + at.b, run.b, [&](auto term) {
        std::int64_t k = 0;
        for (; k + parts <= run.extent; k += parts) {
          FEMTO_UNROLL(1)  // so that this loop is the one to be vectorised
          for (std::int64_t i = 0; i < parts; ++i) sums[i] = sums[i] + term(k + i);
        }
        for (; k < run.extent; ++k) rest = rest + term(k);
      });
    });
    for (std::int64_t half = parts / 2; half > 0; half /= 2) {
      for (std::int64_t i = 0; i < half; ++i) sums[i] = sums[i] + sums[i + half];
    }
    return sums[0] + rest;
  }

  void dot_products() const {
    Operands tile = job_.operands;
    tile.c = c_;
    for (std::int64_t row = 0; row < rows_; ++row) {
      for (std::int64_t i = 0; i < columns_; ++i) {
        const Value sum = dot_product(row * down_.a + i * across_.a, row * down_.b + i * across_.b);
        tile.update<T>(row * down_.c + i * across_.c, {sum});
      }
    }
  }

  /// A's tile in scratch memory, row by row.
  const T* turn() const {
    using Vectors = compute::Vectors<T>;
    constexpr int width = Vectors::width;
    T* const turned = reinterpret_cast<T*>(scratch_);
    const std::int64_t rows = rows_, columns = columns_, stride = across_.a;
    if (is_complex || rows < width || columns < width) {
      for (std::int64_t column = 0; column < columns; ++column) {
        for (std::int64_t row = 0; row < rows; ++row)
          std::copy_n(a_ + column * stride + reals * row, reals, turned + reals * (row * columns + column));
      }
      return turned;
    }
    // The last squares of a ragged tile overlap those before them.
    for (std::int64_t column = 0; column < columns; column += width) {
      for (std::int64_t row = 0; row < rows; row += width) {
        const std::int64_t left = lesser(column, columns - width), top = lesser(row, rows - width);
        compute::Lanes<T> square[width];
        for (int i = 0; i < width; ++i) square[i] = Vectors::load(a_ + (left + i) * stride + top);
        Vectors::transpose(square);
        for (int i = 0; i < width; ++i) Vectors::store(square[i], turned + (top + i) * columns + left);
      }
    }
    return turned;
  }

  const Sweep<T>& job_;
  Axis down_, across_;
  std::int64_t rows_, columns_;
  const T* a_;
  const T* b_ = nullptr;
  T* c_;
  double* scratch_;
};

}  // namespace

template <class T>
void Sweep<T>::operator()(compute::Group group) const {
  operands.is_complex ? TileSweep<T, true>(*this, group).run() : TileSweep<T, false>(*this, group).run();
}
FEMTO_CPU_KERNEL(Sweep<float>);
FEMTO_CPU_KERNEL(Sweep<double>);

}  // namespace femto::tensor
