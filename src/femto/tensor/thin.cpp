// Chooses the blocks of a product with one thin side, which a CPU does without packing the large factor.

#include <algorithm>

#include "femto/tensor/kernels/products.hpp"
#include "femto/tensor/kernels/thin_product.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

// Beyond this many register tiles across B, A is used often enough to pay for packing it.
constexpr int widest_thin_tiles = 4;
// Turning the output round costs as much as some tens of terms, unless it is narrow.
constexpr int least_turned_depth = 128, widest_turned = 16;
// What stays in the second cache: a task's part of C, or a block of B.
constexpr std::int64_t thin_sums_bytes = 384 << 10, thin_b_bytes = 384 << 10;
constexpr std::int64_t thin_lead_bytes = 32 << 10;  // covers the memory's latency

bool suits_thin(const MatrixProduct& p, RegisterTile tile) {
  if (p.n > widest_thin_tiles * tile.columns() || (p.a_k != 1 && p.a_m != 1) || (p.c_n != 1 && p.c_m != 1))
    return false;
  const bool turns_output = (p.a_k == 1 ? p.c_n : p.c_m) != 1;
  return !turns_output || p.k >= least_turned_depth || p.n <= widest_turned;
}

// Of a block of A. It depends on the shape alone, so that results do not depend on the threads.
std::int64_t thin_depth(const MatrixProduct& p, bool along_rows, std::int64_t bytes_across) {
  // Along the rows, each term is a stream from memory of its own, and a core follows only so many. More of
  // them spare loads and stores of C, which count once B is wide enough for the arithmetic to set the pace.
  // Columns that nearly touch are all one stream.
  const std::int64_t streams = std::abs(p.a_k) <= 64 ? 128 : p.n <= 8 ? 16 : 32;
  const std::int64_t most = along_rows ? streams : std::min<std::int64_t>(thin_b_bytes / bytes_across, 4096);
  return p.k <= most + most / 4 ? p.k : even_piece(p.k, most, ThinBlocking::line);
}

}  // namespace

std::optional<Operation> prepare_thin(const Problem& problem, const Device& device) {
  if (size_of(problem.n) > size_of(problem.m)) {
    auto swapped = prepare_thin(problem.swapped(), device);
    return swapped ? std::optional(with_swapped_factors(*std::move(swapped))) : std::nullopt;
  }
  const auto product = problem.as_matrices();
  if (is_complex(problem.type) || !product) return std::nullopt;
  const MatrixProduct p = *product;
  const int bytes = real_bytes(problem.type);
  const RegisterTile tile = register_tile(device.info(), bytes);
  if (!suits_thin(p, tile)) return std::nullopt;

  const std::int64_t bytes_across = bytes * pieces_of(p.n, tile.width) * tile.width;
  ThinBlocking blocking{.along_rows = p.a_k != 1};
  blocking.depth = static_cast<int>(thin_depth(p, blocking.along_rows, bytes_across));
  const std::int64_t unit = blocking.along_rows ? tile.columns() : tile.rows;
  blocking.lead = static_cast<int>(pieces_of(thin_lead_bytes, unit * blocking.depth * bytes));
  const Nest members = make_nest(sorted(problem.batch, &Axis::a), {}, {}, {});
  // Reading an element of A takes as long as eight terms.
  const double work = problem.terms() * std::max(1.0, 8.0 / p.n);
  const auto threads =
      static_cast<std::int64_t>(std::min<double>(device.threads().size(), 1 + work / terms_for_a_thread));
  const std::int64_t shares = pieces_of(threads, size_of(problem.batch));
  const std::int64_t tasks_down = shares * pieces_of(p.m, shares * (thin_sums_bytes / bytes_across));
  blocking.rows = static_cast<int>(pieces_of(p.m, tasks_down * unit) * unit);

  const std::int64_t tasks = size_of(problem.batch) * pieces_of(p.m, blocking.rows);
  const compute::Launch launch{
      .count = static_cast<std::size_t>(tasks),
      .scratch_bytes = blocking.scratch_bytes(p.n, bytes),
      .grain = static_cast<std::size_t>(1 + terms_for_a_thread / 2 * static_cast<double>(tasks) / work)};
  return [type = problem.type, launch, p, members, blocking](Queue& queue, const Operands& operands) {
    launch_for<ThinProduct>(type, queue, launch, operands, p, members, blocking);
  };
}

}  // namespace femto::tensor
