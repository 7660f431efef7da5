// Finds the runs along which a CPU can permute, multiply or sum by the vector.

#include "femto/tensor/kernels/sweep.hpp"

#include <algorithm>

#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

using Reads = SweepTile::Reads;

constexpr std::int64_t least_run = 8, least_run_of_sums = 32;
constexpr std::int64_t terms_in_a_tile = 8192;
constexpr std::int64_t least_for_streams = 256;  // fewer dot products are all needed as tasks for the threads

bool is_run(const Axis& axis, std::int64_t least) {
  return axis.extent >= least && axis.a == 1 && (axis.b == 0 || axis.b == 1);
}

// The outputs come with the columns first and the rows second.
std::optional<Reads> choose_reads(Axes& outputs, const Axes& sums) {
  if (!sums.empty() && is_run(sums[0], least_run_of_sums)) return Reads::along_sums;
  Axis columns = outputs[0];
  if (columns.c != 1) return std::nullopt;
  if (is_run(columns, least_run)) return Reads::along_columns;
  if (sums.size() == 1 && sums[0].extent < least_run_of_sums && columns.extent >= least_run)
    return Reads::short_sums;
  const auto rows = std::ranges::find(outputs, 1, &Axis::a);
  columns.a = 1;  // once turned
  if (!sums.empty() || rows == outputs.end() || rows->extent < least_run || !is_run(columns, least_run))
    return std::nullopt;
  std::rotate(outputs.begin() + 1, rows, rows + 1);
  return Reads::along_rows;
}

std::optional<Operation> sweep_along_a(const Problem& problem) {
  Axes outputs = folded(sorted(problem.outputs(), &Axis::c));
  outputs.resize(std::max<std::size_t>(outputs.size(), 2), {1, 0, 0, 0});
  const Axes sums = folded(sorted(problem.k, &Axis::a));
  const std::optional<Reads> reads = choose_reads(outputs, sums);
  if (!reads) return std::nullopt;

  const std::int64_t terms = size_of(sums), wanted = pieces_of(terms_in_a_tile, terms);
  const auto fair_piece = [](std::int64_t total, std::int64_t most) {
    const std::int64_t piece = pieces_of(total, pieces_of(total, most));
    return most % 16 == 0 ? 16 * pieces_of(piece, 16) : piece;  // whole cache lines
  };
  const std::int64_t side = 512 / element_bytes(problem.type);
  SweepTile tile{*reads};
  tile.columns = *reads == Reads::along_sums
                     ? even_piece(outputs[0].extent, wanted,
                                  size_of(outputs) >= least_for_streams ? SweepTile::streams : 1)
                     : fair_piece(outputs[0].extent, *reads == Reads::along_rows ? side : 2048);
  tile.rows =
      fair_piece(outputs[1].extent, *reads == Reads::along_rows ? side : pieces_of(wanted, tile.columns));

  outputs = in_reals(outputs, problem.type);
  const Nest nest = make_nest({outputs.begin() + 2, outputs.end()}, {outputs[1]}, {outputs[0]},
                              in_reals(sums, problem.type));
  const compute::Launch launch{
      .count = static_cast<std::size_t>(nest.size[Nest::batch] * pieces_of(outputs[1].extent, tile.rows) *
                                        pieces_of(outputs[0].extent, tile.columns)),
      .scratch_bytes = tile.scratch_bytes(),
      .grain = static_cast<std::size_t>(pieces_of(8 * wanted, tile.rows * tile.columns))};
  return [type = problem.type, launch, nest, tile](Queue& queue, const Operands& operands) {
    launch_for<Sweep>(type, queue, launch, operands, nest, tile);
  };
}

}  // namespace

std::optional<Operation> prepare_sweep(const Problem& problem) {
  if (size_of(problem.n) <= size_of(problem.m)) {
    if (auto sweep = sweep_along_a(problem)) return sweep;
    if (size_of(problem.n) < size_of(problem.m) || !problem.has_b) return std::nullopt;
  }
  auto swapped = sweep_along_a(problem.swapped());
  return swapped ? std::optional(with_swapped_factors(*std::move(swapped))) : std::nullopt;
}

}  // namespace femto::tensor
