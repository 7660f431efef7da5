// Chooses the blocks of products whose batch index is the fastest, which a CPU does with a member in each
// lane.

#include <algorithm>

#include "femto/tensor/kernels/interleaved_product.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

// In larger members, packing one at a time is a small part of the work, and the usual tiles are faster.
constexpr double most_terms_for_an_element = 24;
constexpr std::int64_t least_members = 8;
constexpr std::int64_t interleaved_block_bytes = 160 << 10;  // two such blocks stay in the second cache

}  // namespace

std::optional<Operation> prepare_interleaved(const Problem& problem) {
  Axes batch = folded(sorted(problem.batch, &Axis::c));
  const std::int64_t m = size_of(problem.m), n = size_of(problem.n), k = size_of(problem.k);
  if (is_complex(problem.type) || batch.empty() ||
      problem.terms() * element_bytes(problem.type) > most_terms_for_an_element * problem.bytes())
    return std::nullopt;
  const Axis lanes = batch[0];
  if (lanes.a != 1 || lanes.b != 1 || lanes.c != 1 || lanes.extent < least_members) return std::nullopt;
  batch.erase(batch.begin());

  using Blocks = InterleavedBlocking;
  const auto side = [](std::int64_t total, std::int64_t unit) {
    return static_cast<int>(std::min(total, even_piece(total, Blocks::max_side, unit)));
  };
  Blocks blocking{
      .rows = side(m, Blocks::side_unit), .columns = side(n, Blocks::side_unit), .depth = side(k, 1)};
  const int bytes = real_bytes(problem.type), line = 64 / bytes;
  const std::int64_t member_bytes =
      compute::round_up(std::max(blocking.rows, blocking.columns), Blocks::side_unit) * blocking.depth *
      bytes;
  blocking.members = static_cast<int>(even_piece(lanes.extent, interleaved_block_bytes / member_bytes, line));

  const compute::Launch launch{
      .count = static_cast<std::size_t>(size_of(batch) * pieces_of(lanes.extent, blocking.members) *
                                        pieces_of(m, blocking.rows) * pieces_of(n, blocking.columns)),
      .scratch_bytes = blocking.scratch_bytes(bytes)};
  const Nest nest =
      make_nest(batch, sorted(problem.m, &Axis::c), sorted(problem.n, &Axis::c), sorted(problem.k, &Axis::a));
  return [type = problem.type, launch, members = lanes.extent, nest, blocking](Queue& queue,
                                                                               const Operands& operands) {
    launch_for<InterleavedProduct>(type, queue, launch, operands, members, nest, blocking);
  };
}

}  // namespace femto::tensor
