#include "femto/tensor/operation.hpp"

#include <algorithm>
#include <bit>

#include "femto/tensor/blas.hpp"
#include "femto/tensor/kernels/elementwise.hpp"
#include "femto/tensor/kernels/small_products.hpp"

namespace femto::tensor {
namespace {

bool reuses_nothing(const Problem& problem) {
  const std::int64_t m = size_of(problem.m), n = size_of(problem.n), k = size_of(problem.k);
  return !problem.has_b || (m == 1) + (n == 1) + (k == 1) >= 2;
}

// One or many equal products that a CPU does where they lie.
std::optional<Operation> prepare_small(const Problem& problem) {
  const Axes batch = folded(sorted(problem.batch, &Axis::c));
  const auto product = problem.as_matrices();
  if (!product || batch.size() > 1) return std::nullopt;
  const double terms = double{1} * product->m * product->n * product->k;
  if (terms > 32 * 32 * 32) return std::nullopt;
  const Axis repeats = batch.empty() ? Axis{1, 0, 0, 0} : batch[0];
  const compute::Launch launch{.count = static_cast<std::size_t>(repeats.extent),
                               .grain = static_cast<std::size_t>(1e6 / (terms + 200))};
  return [type = problem.type, launch, small = SmallProduct{*product}, repeats](Queue& queue,
                                                                                const Operands& operands) {
    launch_for<Small>(type, queue, launch, operands, small, repeats);
  };
}

// Of a matrix times a vector. A sweep pays for the end of every run, though it has a way for the shortest
// sums. It adds floats in double precision, so those stay with it.
bool has_short_runs(const Problem& problem) {
  if (size_of(problem.m) == 1) return size_of(problem.n) > 1 && has_short_runs(problem.swapped());
  if (problem.type != Type::float64) return false;
  const std::int64_t k = size_of(problem.k);
  return least_stride(problem.k, &Axis::a) == 1 ? k >= 16 && k < 512 : size_of(problem.m) < 32;
}

// The products that a CPU does faster without packing both factors.
std::optional<Operation> prepare_unpacked(const Problem& problem, const Device& device) {
  const bool has_vector = std::min(size_of(problem.m), size_of(problem.n)) == 1;
  if (auto interleaved = prepare_interleaved(problem))
    return has_vector ? prepare_sweep(problem) : interleaved;
  if (auto small = prepare_small(problem)) return small;
  if (!has_vector) return prepare_thin(problem, device);
  auto thin = has_short_runs(problem) ? prepare_thin(problem, device) : std::nullopt;
  return thin ? thin : prepare_sweep(problem);
}

// How many partial sums make work for a whole device out of a long sum with few outputs. It depends on the
// shape alone, so that results do not depend on the threads.
std::int64_t partial_sums_for(const Problem& problem, const compute::DeviceInfo& device) {
  const std::int64_t outputs = size_of(problem.outputs()), terms = size_of(problem.k);
  if (!device.has_vector_kernels())
    return std::min((std::int64_t{1} << (reuses_nothing(problem) ? 16 : 21)) / outputs, terms / 256);
  if (reuses_nothing(problem)) return outputs < 64 && terms >= 65536 ? 1024 : 1;
  return outputs <= 65536 && terms >= 16384 ? 8 : 1;
}

// Part of a summed axis becomes a batch axis of a buffer, which a second step adds up.
Operation prepare_in_parts(const Problem& problem, std::int64_t wanted, const Device& device,
                           const Config& config) {
  Problem parts = problem;
  parts.k = folded(sorted(parts.k, &Axis::a));
  const bool interleaves =
      !device.info().has_vector_kernels() && reuses_nothing(problem);  // for coalesced reads
  if (!interleaves) std::ranges::reverse(parts.k);
  Axis& cut = parts.k[0];
  const Axis whole = cut;
  const std::int64_t count = std::min(wanted, whole.extent), length = whole.extent / count;

  cut.extent = whole.extent - count * length;
  const Operation rest = cut.extent > 0 ? prepare(parts, device, config) : Operation();
  const Offsets rest_at{count * length * whole.a, count * length * whole.b, 0};

  const std::int64_t within = interleaves ? count : 1, between = interleaves ? 1 : length;
  cut = {length, within * whole.a, within * whole.b, 0};
  parts.k = folded(parts.k);
  Axes outputs;
  std::int64_t size = 1;
  for (Axes* axes : {&parts.n, &parts.m, &parts.batch}) {
    *axes = sorted(*axes, &Axis::c);
    for (Axis& axis : *axes) {
      outputs.push_back({axis.extent, size, 0, axis.c});
      axis.c = std::exchange(size, size * axis.extent);
    }
  }
  parts.batch.push_back({count, between * whole.a, between * whole.b, size});

  return
      [type = problem.type, partial = prepare(parts, device, config), rest, rest_at, elements = size * count,
       total = prepare(Problem::copy(problem.type, outputs, {{count, size, 0, 0}}), device, config)](
          Queue& queue, const Operands& operands) {
        const auto buffer = queue.allocate_bytes(elements, element_bytes(type));
        partial(queue, {operands.a, operands.b, buffer.get(), {1, 0}, {}, operands.is_complex});
        total(queue, {buffer.get(), nullptr, operands.c, operands.alpha, operands.beta, operands.is_complex});
        Operands added = moved(operands, rest_at, type);
        added.beta = {1, 0};
        if (rest) rest(queue, added);
      };
}

}  // namespace

Operation prepare(const Problem& problem, const Device& device, const Config& config) {
  if (size_of(problem.outputs()) == 0) return [](Queue&, const Operands&) {};
  if (config.algorithm == Algorithm::loops || size_of(problem.k) == 0) return prepare_loops(problem);

  const std::int64_t m = size_of(problem.m), n = size_of(problem.n), k = size_of(problem.k);
  const bool suits_cublas = config.algorithm == Algorithm::automatic && std::min({m, n, k}) >= 128 &&
                            m * n * k >= std::int64_t{1} << 27 && Blas::is_cublas(device.info()) &&
                            Blas::find(device.info(), config.blas) != nullptr;
  if (problem.has_b && (config.algorithm == Algorithm::ttgt || suits_cublas) && !reuses_nothing(problem))
    return prepare_ttgt(problem, device, config);

  if (const std::int64_t parts = partial_sums_for(problem, device.info()); parts > 1)
    return prepare_in_parts(problem, parts, device, config);
  if (reuses_nothing(problem)) return prepare_permute(problem, device);
  if (auto special = device.info().has_vector_kernels() ? prepare_unpacked(problem, device) : std::nullopt)
    return *std::move(special);
  // Tiles of the product kernels would be mostly padding.
  const bool is_sliver = device.info().has_vector_kernels() ? m * n * k <= 128 : m * n <= 128;
  return is_sliver ? prepare_permute(problem) : prepare_direct(problem, device);
}

Operation prepare_loops(const Problem& problem) {
  const Nest nest = make_nest(in_reals(sorted(problem.outputs(), &Axis::c), problem.type), {}, {},
                              in_reals(problem.k, problem.type));
  const compute::Launch launch{.count = static_cast<std::size_t>(nest.size[Nest::batch]),
                               .grain = static_cast<std::size_t>(1 + 16384 / (1 + nest.size[Nest::sums]))};
  return [type = problem.type, launch, nest](Queue& queue, const Operands& operands) {
    launch_for<Loops>(type, queue, launch, operands, nest);
  };
}

Operation prepare_permute(const Problem& problem) {
  if (size_of(problem.n) > size_of(problem.m))
    return with_swapped_factors(prepare_permute(problem.swapped()));
  const Axes outputs = folded(sorted(problem.outputs(), &Axis::c));
  const std::int64_t fastest_read = least_stride(outputs, &Axis::a);
  const bool turns = !outputs.empty() && outputs[0].a != 0 && std::abs(outputs[0].a) != fastest_read;
  Axes columns, rows;
  for (const Axis& axis : outputs) {
    const bool is_column =
        rows.empty() && size_of(columns) < 32 && !(turns && std::abs(axis.a) == fastest_read);
    (is_column ? columns : rows).push_back(axis);
  }
  const auto bits_for = [](const Axes& axes, int most) {
    return std::min(most, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(size_of(axes) - 1))));
  };
  const std::int64_t terms = size_of(problem.k);
  const int tile_bits = terms > 32 ? 7 : 10;
  const int column_bits = bits_for(columns, turns ? 5 : std::min(tile_bits, 8));
  const PermuteTile tile{bits_for(rows, std::min(tile_bits - column_bits, 8)), column_bits, turns};
  const Nest nest =
      make_nest({}, in_reals(sorted(rows, &Axis::a), problem.type), in_reals(columns, problem.type),
                in_reals(sorted(problem.k, &Axis::a), problem.type));
  const compute::Launch launch{
      .count = static_cast<std::size_t>(pieces_of(size_of(rows), 1 << tile.row_bits) *
                                        pieces_of(size_of(columns), 1 << tile.column_bits)),
      .scratch_bytes = tile.scratch_bytes(),
      .grain = static_cast<std::size_t>(1 + 32 / terms)};
  return [type = problem.type, launch, nest, tile](Queue& queue, const Operands& operands) {
    launch_for<Permute>(type, queue, launch, operands, nest, tile);
  };
}

Operation prepare_permute(const Problem& problem, const Device& device) {
  auto sweep = device.info().has_vector_kernels() ? prepare_sweep(problem) : std::nullopt;
  return sweep ? *std::move(sweep) : prepare_permute(problem);
}

RegisterTile register_tile(const compute::DeviceInfo& cpu, int real_bytes) {
  return {cpu.lane_bytes == sizeof(double) ? 1 : static_cast<int>(cpu.lane_bytes) / real_bytes, real_bytes};
}

std::int64_t even_piece(std::int64_t total, std::int64_t most, std::int64_t unit) {
  const std::int64_t units = pieces_of(total, unit);
  return pieces_of(units, pieces_of(units, std::max<std::int64_t>(most / unit, 1))) * unit;
}

Operands moved(Operands operands, Offsets offsets, Type type) {
  const std::int64_t bytes = element_bytes(type);
  if (operands.a != nullptr) operands.a = static_cast<const std::byte*>(operands.a) + offsets.a * bytes;
  if (operands.b != nullptr) operands.b = static_cast<const std::byte*>(operands.b) + offsets.b * bytes;
  if (operands.c != nullptr) operands.c = static_cast<std::byte*>(operands.c) + offsets.c * bytes;
  return operands;
}

Operation with_swapped_factors(Operation operation) {
  return [inner = std::move(operation)](Queue& queue, Operands operands) {
    std::swap(operands.a, operands.b);
    inner(queue, operands);
  };
}

}  // namespace femto::tensor
