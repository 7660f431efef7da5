// Transpose, transpose, GEMM, transpose.

#include <algorithm>
#include <array>
#include <limits>
#include <memory>

#include "femto/tensor/blas.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

constexpr std::int64_t blas_limit = std::numeric_limits<int>::max();

// One of the three arrays, as a matrix.
struct MatrixRole {
  Stride stride;
  Axes Problem::* rows;
  Axes Problem::* columns;
};
constexpr std::array<MatrixRole, 3> matrix_roles = {{{&Axis::a, &Problem::m, &Problem::k},
                                                     {&Axis::b, &Problem::k, &Problem::n},
                                                     {&Axis::c, &Problem::m, &Problem::n}}};

struct BlasMatrix {
  bool is_transposed;
  int leading;
};

// How BLAS can take the array where it lies, with the axes in their present order.
std::optional<BlasMatrix> as_blas_matrix(const Problem& problem, const MatrixRole& role) {
  std::array<Axis, 2> sides;
  for (const int side : {0, 1}) {
    Axes own;
    for (const Axis& axis : problem.*(side == 0 ? role.rows : role.columns))
      own.push_back({axis.extent, axis.*role.stride, 0, 0});
    own = folded(own);
    if (own.size() > 1) return std::nullopt;
    sides[side] = own.empty() ? Axis{1, 1, 0, 0} : own[0];
  }
  for (const int side : {0, 1}) {
    const Axis &fast = sides[side], &slow = sides[1 - side];
    const std::int64_t leading = slow.extent == 1 ? fast.extent : slow.a;
    if (fast.a == 1 && leading >= fast.extent && leading <= blas_limit)
      return BlasMatrix{side == 1, static_cast<int>(leading)};
  }
  return std::nullopt;
}

std::int64_t copied_elements(const Problem& problem) {
  std::int64_t count = 0;
  for (const MatrixRole& role : matrix_roles) {
    if (!as_blas_matrix(problem, role))
      count += size_of(problem.batch) * size_of(problem.*role.rows) * size_of(problem.*role.columns);
  }
  return count;
}

// Each group of axes can follow either array that has it.
Problem with_fewest_copies(const Problem& problem) {
  Problem best = problem;
  for (int choice = 0; choice < 8; ++choice) {
    Problem tried = problem;
    tried.m = sorted(problem.m, (choice & 1) != 0 ? &Axis::a : &Axis::c);
    tried.n = sorted(problem.n, (choice & 2) != 0 ? &Axis::b : &Axis::c);
    tried.k = sorted(problem.k, (choice & 4) != 0 ? &Axis::a : &Axis::b);
    if (choice == 0 || copied_elements(tried) < copied_elements(best)) best = tried;
  }
  return best;
}

// All three arrays must be matrices. A CPU's threads take fixed tiles, so their number changes nothing.
Operation prepare_gemms(const Problem& problem, const Device& device, const Blas& blas) {
  const BlasMatrix a = *as_blas_matrix(problem, matrix_roles[0]),
                   b = *as_blas_matrix(problem, matrix_roles[1]);
  const BlasMatrix c = *as_blas_matrix(problem, matrix_roles[2]);
  if (c.is_transposed) return with_swapped_factors(prepare_gemms(problem.swapped(), device, blas));
  const std::int64_t m = size_of(problem.m), n = size_of(problem.n), k = size_of(problem.k);
  const std::int64_t side = device.info().tuned<std::int64_t>({.cpu = 1024, .gpu = blas_limit});
  const std::int64_t down = pieces_of(m, side), across = pieces_of(n, side);
  const std::int64_t height = pieces_of(m, down), width = pieces_of(n, across);
  return [=, &blas, type = problem.type, members = make_nest(problem.batch, {}, {}, {})](
             Queue& queue, const Operands& operands) {
    const auto multiply = [&](std::size_t task) {
      const auto index = static_cast<std::int64_t>(task);
      const std::int64_t top = index % down * height, left = index / down % across * width;
      Offsets at = members.locate(Nest::batch, index / down / across);
      at.a += top * (a.is_transposed ? a.leading : 1);
      at.b += left * (b.is_transposed ? 1 : b.leading);
      at.c += top + left * c.leading;
      blas.multiply(
          queue,
          {type, a.is_transposed, b.is_transposed, static_cast<int>(lesser(height, m - top)),
           static_cast<int>(lesser(width, n - left)), static_cast<int>(k), a.leading, b.leading, c.leading},
          moved(operands, at, type));
    };
    const std::size_t tasks = members.size[Nest::batch] * down * across;
    if (device.info().runs_on_host()) return device.threads().for_each(tasks, multiply);
    for (std::size_t task = 0; task < tasks; ++task) multiply(task);
  };
}

// Does the problem in slices along one axis: the one that frees the most of the buffer.
Operation prepare_sliced(Problem problem, const Device& device, const Config& config, std::int64_t room) {
  const std::int64_t copied = copied_elements(problem);
  Axis* cut = nullptr;
  std::pair<std::int64_t, std::int64_t> best;
  for (Axes* axes : {&problem.batch, &problem.m, &problem.n, &problem.k}) {
    if (axes->empty()) continue;
    std::int64_t shrunk = 0;
    for (const MatrixRole& role : matrix_roles) {
      const bool has_axis =
          axes == &problem.batch || axes == &(problem.*role.rows) || axes == &(problem.*role.columns);
      if (has_axis && !as_blas_matrix(problem, role))
        shrunk += size_of(problem.*role.rows) * size_of(problem.*role.columns);
    }
    const std::pair merit(copied > room ? shrunk : 0, size_of(*axes));
    if (cut == nullptr || merit > best) cut = &axes->back(), best = merit;
  }
  const Axis whole = *cut;
  const std::int64_t length = pieces_of(whole.extent, std::max<std::int64_t>(2, copied / room / 2));
  const auto slice_of = [&](std::int64_t extent) {
    cut->extent = extent;
    Problem slice = problem;
    for (Axes* axes : {&slice.batch, &slice.m, &slice.n, &slice.k}) *axes = folded(*axes);
    return std::make_shared<Operation>(prepare_ttgt(slice, device, config));
  };
  const auto full = slice_of(length);
  const auto last = whole.extent % length == 0 ? full : slice_of(whole.extent % length);
  return [=, type = problem.type](Queue& queue, Operands operands) {
    for (std::int64_t start = 0; start < whole.extent; start += length) {
      (start + length < whole.extent ? *full : *last)(
          queue, moved(operands, {start * whole.a, start * whole.b, start * whole.c}, type));
      if (whole.c == 0) operands.beta = {1, 0};
    }
  };
}

}  // namespace

Operation prepare_ttgt(const Problem& problem, const Device& device, const Config& config) {
  if (config.buffer_bytes < 4096) throw InputError("the buffer for ttgt must have at least 4096 bytes");
  const Type type = problem.type;
  Problem matrices = with_fewest_copies(problem);
  const auto room = static_cast<std::int64_t>(config.buffer_bytes / element_bytes(type));
  if (copied_elements(matrices) > room ||
      std::max({size_of(matrices.m), size_of(matrices.n), size_of(matrices.k)}) > blas_limit)
    return prepare_sliced(matrices, device, config, room);

  std::array<Operation, 3> copies;
  std::array<std::int64_t, 3> sizes{};
  for (std::size_t i = 0; i < 3; ++i) {
    const MatrixRole& role = matrix_roles[i];
    if (as_blas_matrix(matrices, role)) continue;
    std::array groups = {&(matrices.*role.rows), &(matrices.*role.columns), &matrices.batch};
    if (least_stride(*groups[1], role.stride) < least_stride(*groups[0], role.stride))
      std::swap(groups[0], groups[1]);
    Axes copy;
    sizes[i] = 1;
    for (Axes* axes : groups) {
      for (Axis& axis : *axes) {
        const std::int64_t given = std::exchange(axis.*role.stride, sizes[i]);
        copy.push_back(i < 2 ? Axis{axis.extent, given, 0, sizes[i]} : Axis{axis.extent, sizes[i], 0, given});
        sizes[i] *= axis.extent;
      }
    }
    copies[i] = prepare_permute(Problem::copy(type, copy), device);
  }
  const Blas* const blas = Blas::find(device.info(), config.blas);
  const Operation product =
      blas != nullptr ? prepare_gemms(matrices, device, *blas) : prepare_direct(matrices, device);
  return [=](Queue& queue, const Operands& given) {
    std::array<compute::Allocation, 3> buffers;
    for (std::size_t i = 0; i < 3; ++i) buffers[i] = queue.allocate_bytes(sizes[i], element_bytes(type));
    Operands operands = given;
    for (std::size_t i = 0; i < 2; ++i) {
      const void*& factor = i == 0 ? operands.a : operands.b;
      if (!copies[i]) continue;
      copies[i](queue, {factor, nullptr, buffers[i].get(), {1, 0}, {}, given.is_complex});
      factor = buffers[i].get();
    }
    if (!copies[2]) return product(queue, operands);
    product(queue, {operands.a, operands.b, buffers[2].get(), {1, 0}, {}, given.is_complex});
    copies[2](queue, {buffers[2].get(), nullptr, given.c, given.alpha, given.beta, given.is_complex});
  };
}

}  // namespace femto::tensor
