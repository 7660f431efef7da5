#include "femto/tensor/kernels/thin_product.hpp"

#include <numeric>

#include "femto/tensor/kernels/strips.hpp"

namespace femto::tensor {
namespace {

template <class T>
class ThinTask {
 public:
  ThinTask(const ThinProduct<T>& job, compute::Group& task) : p_(job.product), blocking_(job.blocking) {
    const std::int64_t down = pieces_of(p_.m, blocking_.rows),
                       index = static_cast<std::int64_t>(task.index());
    const std::int64_t top = index % down * blocking_.rows;
    const Offsets member = job.members.locate(Nest::batch, index / down);
    rows_ = static_cast<int>(lesser(blocking_.rows, p_.m - top));
    a_ = static_cast<const T*>(job.operands.a) + member.a + top * p_.a_m;
    b_ = static_cast<const T*>(job.operands.b) + member.b;
    c_ = static_cast<T*>(job.operands.c) + member.c + top * p_.c_m;
    alpha_ = static_cast<T>(job.operands.alpha.re);
    beta_ = static_cast<T>(job.operands.beta.re);
    sums_ = task.scratch<T>(blocking_.sums_size(p_.n)).address();
    packed_ = task.scratch<T>(blocking_.packed_size(p_.n)).address();
    lines_ = task.scratch<std::int64_t>(blocking_.lines_size()).address();
  }

  void run() const {
    if (blocking_.along_rows) return multiply_along_rows();
    p_.n == 1 && p_.c_m == 1 && p_.k == blocking_.depth ? multiply_by_vector() : multiply_along_sums();
  }

 private:
  using Tiles = Strips<T>;
  using Vectors = compute::Vectors<T>;
  static constexpr int line = 64 / sizeof(T);

  // A is the factor that is read number by number, a few rows at a time, and the vectors run along B's rows.
  void multiply_along_sums() const {
    const bool is_direct = p_.c_n == 1 && p_.k == blocking_.depth;
    const bool packs = p_.b_n != 1 || rows_ > 2 * Tiles::height;
    const int pitch = static_cast<int>(compute::round_up(p_.n, Tiles::width));
    T* const c = is_direct ? c_ : sums_;
    Tiles tiles{.a_m = p_.a_m, .a_k = 1, .b_k = p_.b_k, .c_m = is_direct ? p_.c_m : pitch, .alpha = alpha_};
    const auto ahead = list_lines(Tiles::height, p_.a_m, blocking_.depth, pieces_of(p_.n, Tiles::columns));
    for (std::int64_t start = 0; start < p_.k; start += blocking_.depth) {
      begin_block(tiles, start, is_direct);
      const T* const b = b_ + start * p_.b_k;
      const auto packed_at = [&](int left) { return packed_ + left * tiles.depth; };
      for_each_strip([&](int left, int columns, int panel) {
        if (packs)
          copy_rows(b + std::int64_t{left} * p_.b_n, p_.b_k, p_.b_n, tiles.depth, columns, packed_at(left),
                    panel);
      });
      for (int top = 0; top < rows_; top += Tiles::height) {
        tiles.ahead = ahead;
        tiles.ahead.origin = later_tile(top, start, Tiles::height);
        for_each_strip([&](int left, int columns, int panel) {
          if (packs) tiles.b_k = panel;
          tiles.multiply_tile(a_ + top * tiles.a_m + start, packs ? packed_at(left) : b + left,
                              c + top * tiles.c_m + left, std::min(rows_ - top, +Tiles::height), columns);
        });
      }
    }
    if (!is_direct) write_sums(pitch, 1);
  }

  // The transposed product: the vectors run down A's columns, a few columns at a time, and B is read number
  // by number.
  void multiply_along_rows() const {
    const bool is_direct = p_.c_m == 1 && p_.k == blocking_.depth;
    const int pitch = ThinBlocking::pitch(rows_),
              b_pitch = static_cast<int>(compute::round_up(p_.n, Tiles::width));
    const int passes = static_cast<int>(pieces_of(p_.n, Tiles::height));
    T* const c = is_direct ? c_ : sums_;
    const bool packs = rows_ > Tiles::columns;
    Tiles tiles{.a_m = packs ? 1 : p_.b_n,
                .a_k = packs ? b_pitch : p_.b_k,
                .b_k = p_.a_k,
                .c_m = is_direct ? p_.c_n : pitch,
                .alpha = alpha_};
    const auto ahead = list_lines(blocking_.depth, p_.a_k, std::min(rows_, +Tiles::columns), passes);
    for (std::int64_t start = 0; start < p_.k; start += blocking_.depth) {
      begin_block(tiles, start, is_direct);
      const T* const b = packs ? packed_ : b_ + start * p_.b_k;
      if (packs) copy_rows(b_ + start * p_.b_k, p_.b_k, p_.b_n, tiles.depth, p_.n, packed_, b_pitch);
      for (int top = 0; top < rows_; top += Tiles::columns) {
        tiles.ahead = ahead;
        tiles.ahead.origin = later_tile(top, start, Tiles::columns);
        // In equal shares, since a tile of one or two rows has too few sums to keep the core busy.
        for (int pass = 0, left = 0; pass < passes; ++pass) {
          const int share = p_.n / passes + (pass < p_.n % passes);
          tiles.multiply_tile(b + left * tiles.a_m, a_ + start * p_.a_k + top, c + left * tiles.c_m + top,
                              share, std::min(rows_ - top, +Tiles::columns));
          left += share;
        }
      }
    }
    if (!is_direct) write_sums(1, pitch);
  }

  // With one column, the vectors run along the sums instead. Transposing a square of them then adds up the
  // lanes of as many rows at once.
  void multiply_by_vector() const {
    using Lanes = compute::Lanes<T>;
    constexpr int width = Vectors::width;
    const int whole = p_.k / width * width, tail = p_.k - whole;
    copy_rows(b_, 0, p_.b_k, 1, p_.k, packed_, 0);
    T places[width];
    std::iota(places, places + width, T(0));
    const auto is_in_tail = Vectors::load(places) < Lanes(static_cast<T>(tail));
    const std::int64_t ahead = std::int64_t{blocking_.lead} * Tiles::height * p_.a_m;
    for (int top = 0; top < rows_; top += width) {
      const int count = std::min(rows_ - top, +width);
      Lanes sums[width];
      unrolled<width, 1>([&](int i, int) {
        const T* const row = a_ + std::int64_t{top + std::min(i, count - 1)} * p_.a_m;
        Lanes sum = T(0);
        if (tail > 0)
          sum = select(is_in_tail, Vectors::load_first(row + whole, tail) * Vectors::load(packed_ + whole),
                       sum);
        FEMTO_UNROLL(1)
        for (int l = 0; l < whole; l += width) {
          Vectors::prefetch_for_later(row + ahead + l);
          sum = fma(Vectors::load(row + l), Vectors::load(packed_ + l), sum);
        }
        sums[i] = sum;
      });
      Vectors::transpose(sums);
      for (int i = 1; i < width; ++i) sums[0] += sums[i];
      sums[0] *= Lanes(alpha_);
      if (beta_ != 0) sums[0] += Lanes(beta_) * Vectors::load_first(c_ + top, count);
      Vectors::store_first(sums[0], c_ + top, count);
    }
  }

  void begin_block(Tiles& tiles, std::int64_t start, bool is_direct) const {
    tiles.depth = static_cast<int>(lesser(blocking_.depth, p_.k - start));
    tiles.beta = start > 0 ? T(1) : is_direct ? beta_ : T(0);
  }

  template <class Work>
  void for_each_strip(Work work) const {
    for (int left = 0; left < p_.n;) {
      const int columns = Tiles::strip_width(p_.n - left);
      work(left, columns, static_cast<int>(compute::round_up(columns, Tiles::width)));
      left += columns;
    }
  }

  // The cache lines of one tile of A, to be asked for evenly over the passes that work on another.
  typename Tiles::Ahead list_lines(int runs, std::int64_t stride, int length, std::int64_t passes) const {
    std::int64_t* end = lines_;
    for (int run = 0; run < runs; ++run) {
      for (int i = 0; i < length; i += line) *end++ = run * stride + i;
    }
    const std::int64_t bursts = passes * std::max(blocking_.depth / Tiles::Ahead::steps, 1);
    const int burst = static_cast<int>(pieces_of(end - lines_, bursts));
    std::fill_n(end, burst, 0);
    return {nullptr, lines_, end, burst};
  }

  // After the task's last rows come the first ones of the next block of sums, if there is one.
  const T* later_tile(int top, std::int64_t start, int step) const {
    const std::int64_t later = top + blocking_.lead * step, end = pieces_of(rows_, step) * step;
    if (later < end || start + blocking_.depth >= p_.k) return a_ + later * p_.a_m + start * p_.a_k;
    return a_ + later % end * p_.a_m + (start + later / end * blocking_.depth) * p_.a_k;
  }

  void write_sums(int row_stride, int column_stride) const {
    const auto write = [&](int down, int across, int rows, int columns, std::int64_t c_stride) {
      read_rows(sums_, down, across, rows, columns,
                [c = c_, c_stride, beta = beta_](int row, int column, int count, compute::Lanes<T> sum) {
                  T* const to = c + row * c_stride + column;
                  if (beta != 0) sum += compute::Lanes<T>(beta) * Vectors::load_first(to, count);
                  Vectors::store_first(sum, to, count);
                });
    };
    if (p_.c_n == 1) return write(row_stride, column_stride, rows_, p_.n, p_.c_m);
    write(column_stride, row_stride, p_.n, rows_, p_.c_n);
  }

  const MatrixProduct p_;
  const ThinBlocking blocking_;
  int rows_;
  const T *a_, *b_;
  T* c_;
  T alpha_, beta_;
  T *sums_, *packed_;
  std::int64_t* lines_;
};

}  // namespace

template <class T>
void ThinProduct<T>::operator()(compute::Group task) const {
  ThinTask<T>(*this, task).run();
}
FEMTO_CPU_KERNEL(ThinProduct<float>);
FEMTO_CPU_KERNEL(ThinProduct<double>);

}  // namespace femto::tensor
