// Orders a product's axes and chooses its blocks, so that packing and writing use whole cache lines.

#include <algorithm>
#include <bit>
#include <numeric>

#include "femto/tensor/kernels/products.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

constexpr std::int64_t cache_line_bytes = 64;

// First a cache line along the axis that is fastest in one array, then the axes in the order of another.
Axes interleaved(Axes axes, Stride leading, Stride following, std::int64_t line) {
  axes = folded(sorted(axes, leading));
  if (axes.empty() || axes[0].*leading != 1) return sorted(axes, following);
  Axis first = axes[0];
  axes.erase(axes.begin());
  if (first.extent % line == 0) {
    axes.push_back({first.extent / line, first.a * line, first.b * line, first.c * line});
    first.extent = line;
  }
  axes = sorted(axes, following);
  axes.insert(axes.begin(), first);
  return folded(axes);
}

// In real numbers, with the axes of a complex product that kernels/products.hpp describes.
Problem arranged(const Problem& problem) {
  const std::int64_t m = size_of(problem.m), n = size_of(problem.n), k = size_of(problem.k);
  const std::int64_t line = cache_line_bytes / element_bytes(problem.type);
  Problem real = problem;
  // A free axis is shared by a factor and the output. It follows the factor unless that is much the smaller.
  real.m = sorted(problem.m, 4 * k >= n ? &Axis::a : &Axis::c);
  real.n = interleaved(problem.n, &Axis::c, 4 * k >= m ? &Axis::b : &Axis::c, line);
  const bool b_leads = least_stride(problem.k, &Axis::b) == 1;
  const bool a_leads = least_stride(problem.k, &Axis::a) == 1;
  real.k = a_leads && b_leads ? interleaved(problem.k, &Axis::a, &Axis::b, line)
                              : sorted(problem.k, a_leads || (!b_leads && m > n) ? &Axis::a : &Axis::b);
  real.batch = sorted(problem.batch, &Axis::c);
  for (Axes* axes : {&real.batch, &real.m, &real.n, &real.k}) *axes = in_reals(*axes, problem.type);
  if (is_complex(problem.type)) {
    real.n.insert(real.n.begin(), {2, 0, 1, 1});
    real.k.insert(real.k.begin(), {2, 1, 0, 0});
  }
  for (Axes* axes : {&real.m, &real.n, &real.k}) *axes = folded(*axes);
  return real;
}

Neighbours neighbours_in(const Axes& free, const Axes& sums, Stride stride) {
  for (const Axes* axes : {&free, &sums}) {
    std::int64_t distance = 1;
    for (const Axis& axis : *axes) {
      if (axis.*stride == 1 && distance <= 64) return {axes == &sums, static_cast<int>(distance)};
      distance *= axis.extent;
    }
  }
  return {least_stride(sums, stride) < least_stride(free, stride), 1};
}

bool writes_whole_lines(const Problem& real) {
  const std::int64_t line = cache_line_bytes / real_bytes(real.type);
  if (real.n.empty() || real.n[0].c != 1 || real.n[0].extent % line != 0) return false;
  return std::ranges::count_if(real.outputs(), [&](const Axis& axis) { return axis.c % line != 0; }) == 1;
}

// Cuts the output into a task for each thread, in the shape that packs the least.
void choose_tasks(Blocking& blocking, const Problem& real, std::int64_t threads, std::int64_t row_unit,
                  std::int64_t column_unit) {
  const std::int64_t m = size_of(real.m), n = size_of(real.n), members = size_of(real.batch);
  const auto worthwhile = static_cast<std::int64_t>(real.terms() / terms_for_a_thread) + 1;
  const std::int64_t used = std::min(threads, worthwhile);
  const std::int64_t for_threads = members >= 4 * used ? 1 : used / std::gcd(used, members);
  // Work is interrupted only between tasks, so none should take much over a second.
  const double terms_of_a_task = real.terms() / static_cast<double>(members * for_threads);
  const auto tasks = for_threads * static_cast<std::int64_t>(
                                       std::bit_ceil(static_cast<std::uint64_t>(terms_of_a_task / 4e10) + 1));
  double least = 0;
  for (std::int64_t down = 1; down <= tasks; ++down) {
    if (tasks % down != 0) continue;
    const std::int64_t rows = pieces_of(pieces_of(m, down), row_unit) * row_unit;
    const std::int64_t columns = pieces_of(pieces_of(n, tasks / down), column_unit) * column_unit;
    // Packing an element costs about as much as 16 multiply-adds.
    const double cost = static_cast<double>(rows + 16) * static_cast<double>(columns + 16);
    if (down == 1 || cost < least) least = cost, blocking.task_rows = rows, blocking.task_columns = columns;
  }
}

Blocking choose_blocking(const Problem& real, RegisterTile tile, std::int64_t threads) {
  const std::int64_t bytes = real_bytes(real.type), k = size_of(real.k);
  Blocking blocking{.a = neighbours_in(real.m, real.k, &Axis::a),
                    .b = neighbours_in(real.n, real.k, &Axis::b)};
  // Blocks hold whole squares of the transposing packers.
  const std::int64_t square = std::int64_t{blocking.b.distance} * tile.width;
  const std::int64_t depth_unit =
      blocking.b.in_sums && std::lcm(square, 16) <= 256 ? std::lcm(square, 16) : 16;
  std::int64_t column_unit = std::lcm<std::int64_t>(tile.columns(), cache_line_bytes / bytes);
  if (!blocking.b.in_sums && blocking.b.distance % tile.width == 0 && square <= 256)
    column_unit = std::lcm(column_unit, square);
  choose_tasks(blocking, real, threads, tile.rows, column_unit);

  // A block of B stays in the second cache, beside the lines that are being fetched for the next one.
  const std::int64_t cache_bytes = (tile.width * bytes >= 64 ? 1024 : 512) << 10;
  const bool is_narrow = size_of(real.m) + size_of(real.n) <= 512;  // then A's block must fit there too
  const std::int64_t depth = k <= 320 ? k : even_piece(k, is_narrow ? 128 : 256, depth_unit);
  const auto side_for = [&](std::int64_t block_bytes) {
    return std::min<std::int64_t>(block_bytes / (depth * bytes), Blocking::max_side);
  };
  const bool b_stays = blocking.task_columns <= side_for(cache_bytes * 7 / 8);
  const std::int64_t b_bytes = blocking.task_rows <= 128 ? cache_bytes / 8 : cache_bytes / 2;
  const std::int64_t a_bytes = b_stays && depth == k ? cache_bytes / 8 : cache_bytes * 8;
  blocking.depth = static_cast<int>(depth);
  blocking.columns = static_cast<int>(
      b_stays ? blocking.task_columns : even_piece(blocking.task_columns, side_for(b_bytes), column_unit));
  blocking.rows = static_cast<int>(
      std::min(even_piece(blocking.task_rows, side_for(a_bytes), 4 * tile.rows), blocking.task_rows));
  blocking.may_stream = depth == k && size_of(real.outputs()) * bytes >= 24 << 20 && writes_whole_lines(real);
  return blocking;
}

Operation prepare_packed(const Problem& real, const Device& device) {
  const int bytes = real_bytes(real.type);
  const RegisterTile tile = register_tile(device.info(), bytes);
  const Blocking blocking = choose_blocking(real, tile, device.threads().size());
  const std::int64_t tasks = size_of(real.batch) * pieces_of(size_of(real.m), blocking.task_rows) *
                             pieces_of(size_of(real.n), blocking.task_columns);
  const compute::Launch launch{
      .count = static_cast<std::size_t>(tasks),
      .scratch_bytes = blocking.scratch_bytes(tile, bytes),
      .grain = static_cast<std::size_t>(1 + 2e5 * static_cast<double>(tasks) / real.terms())};
  return [type = real.type, launch, nest = make_nest(real.batch, real.m, real.n, real.k), blocking](
             Queue& queue, const Operands& operands) {
    launch_for<PackedProduct>(type, queue, launch, operands, nest, blocking);
  };
}

Operation prepare_tiled(const Problem& real) {
  const compute::Launch launch{
      .count = static_cast<std::size_t>(size_of(real.batch) * pieces_of(size_of(real.m), SharedTile::rows) *
                                        pieces_of(size_of(real.n), SharedTile::columns)),
      .scratch_bytes = SharedTile::scratch_bytes(real_bytes(real.type)),
      .group_size = SharedTile::threads};
  return [type = real.type, launch, nest = make_nest(real.batch, real.m, real.n, real.k),
          a = neighbours_in(real.m, real.k, &Axis::a),
          b = neighbours_in(real.n, real.k, &Axis::b)](Queue& queue, const Operands& operands) {
    launch_for<TiledProduct>(type, queue, launch, operands, nest, a.in_sums, b.in_sums);
  };
}

}  // namespace

Operation prepare_direct(const Problem& problem, const Device& device) {
  // Vectors, and a GPU's neighbouring threads, run along the columns, so these get the output's fastest axis.
  if (least_stride(problem.m, &Axis::c) < least_stride(problem.n, &Axis::c))
    return with_swapped_factors(prepare_direct(problem.swapped(), device));
  const Problem real = arranged(problem);
  Operation product = device.info().has_vector_kernels() ? prepare_packed(real, device) : prepare_tiled(real);
  if (!is_complex(problem.type)) return product;

  Axes in_place = problem.outputs();
  for (Axis& axis : in_place) axis = {axis.extent, axis.c, 0, axis.c};
  return [product = std::move(product), scale = prepare_permute(Problem::copy(problem.type, in_place),
                                                                device)](Queue& queue, Operands operands) {
    if (operands.beta.im != 0) {
      scale(queue, {operands.c, nullptr, operands.c, operands.beta, {}, true});
      operands.beta = {1, 0};
    }
    product(queue, operands);
  };
}

}  // namespace femto::tensor
