#include "femto/tpc/kernels/seeds.hpp"

#include "femto/tpc/kernels/search.hpp"

namespace femto::tpc {
namespace {

/// The triplet of the neighbour that `links` names, if its link in `back` returns; otherwise -1.
FEMTO_INLINE std::int64_t returned_link(const Triplets& triplets, Span<const std::uint32_t> place,
                                        std::size_t from, Span<std::int32_t> links, Span<std::int32_t> back) {
  if (links[from] < 0) return -1;
  const std::uint32_t to = place[links[from]];
  const bool returns =
      to < back.size() && triplets.middle[to] == links[from] && back[to] == triplets.middle[from];
  return returns ? std::int64_t{to} : -1;
}

}  // namespace

FEMTO_DEVICE void CountRowHits::operator()(compute::Item item) const {
  const GridShape& shape = grid.shape;
  const std::size_t sector = item.index / shape.rows, row = item.index % shape.rows;
  const std::int32_t first_line = grid.first_cell[sector * shape.bins],
                     last_line = grid.first_cell[(sector + 1) * shape.bins - 1];
  std::int32_t count = 0;
  for (std::int32_t line = first_line; line <= last_line; line += shape.rows * GridShape::columns) {
    const std::size_t cell = line + row * GridShape::columns;
    count += grid.cell_start[cell + GridShape::columns] - grid.cell_start[cell];
  }
  counts[item.index] = count;
}
FEMTO_KERNEL(CountRowHits);

FEMTO_DEVICE void CountDeadRows::operator()(compute::Item sector) const {
  constexpr std::uint32_t busy = 4;
  constexpr int reach = 3;
  const auto hits = counts.slice(sector.index * rows, rows);
  std::uint32_t dead = 0;
  for (int row = reach; row < rows - reach; ++row) {
    bool below = false, above = false;
    for (int step = 1; step <= reach && hits[row] == 0; ++step)
      below |= hits[row - step] >= busy, above |= hits[row + step] >= busy;
    dead += below && above;
  }
  compute::atomic_max(most_in_a_sector[0], dead);
}
FEMTO_KERNEL(CountDeadRows);

FEMTO_DEVICE void ListFreeHits::operator()(compute::Item item) const {
  const auto index = static_cast<std::uint32_t>(item.index), count = static_cast<std::uint32_t>(rows.size());
  const std::size_t cell =
      (std::size_t{index / count} * grid.shape.rows + rows[index % count]) * GridShape::columns;
  const std::int32_t begin = grid.cell_start[cell], end = grid.cell_start[cell + GridShape::columns];
  if (middles.empty()) {
    std::uint32_t free = 0;
    for (std::int32_t hit = begin; hit < end; ++hit) free += claims[hit] == 0;
    before[index] = free;
    return;
  }
  // Without a branch: a claimed hit is written, and then overwritten by the next.
  std::int32_t hit = begin;
  for (std::uint32_t next = before[index], last = before[index + 1]; next < last; ++hit) {
    middles[next] = hit;
    place[hit] = next;
    next += claims[hit] == 0;
  }
}
FEMTO_KERNEL(ListFreeHits);

FEMTO_DEVICE void FindTriplets::operator()(compute::Rows<float> lanes) const {
  // A kink is the change of slope at the middle hit, times the step in x. A track of curvature k has about k
  // dx², and the hits' errors add to that.
  constexpr float most_kink = 1.2F, far = 1e6F;  // cm
  // Both halves of a claim are non-zero.
  const Span<const std::int32_t> claim_halves(reinterpret_cast<const std::int32_t*>(claims.address()),
                                              2 * claims.size());
  const Ints middle = lanes.load(triplets.middle);
  const Ints sector = to_index(DetailLanes(grid, middle).sector()),
             row = to_index(DetailLanes(grid, middle).row());
  const Floats x = gather(chamber.row_x, row), y = MeasurementLanes(grid, middle).y(),
               w = MeasurementLanes(grid, middle).w();

  // Calls `each(hit, valid, dy/dx, dw/dx)`, and returns the distance to that row.
  const auto for_neighbours = [&](int step, auto each) {
    const Floats other_x = gather(chamber.row_x, row + step), over_dx = 1 / (other_x - x),
                 dx = abs(other_x - x);
    const Window window{sector, row + step,        other_x,          y * other_x / x,
                        w,      most_slope_y * dx, most_slope_w * dx};
    for_hits_near(grid, window, Flags::filled(true), [&](Ints hit, Flags valid) {
      const Floats other_y = MeasurementLanes(grid, hit).y(), dw = MeasurementLanes(grid, hit).w() - w;
      valid &= (abs(other_y - window.y) < window.half_y) & (abs(dw) < window.half_w) &
               as_flags(gather(claim_halves, hit + hit) == 0);
      if (any(valid)) each(hit, valid, (other_y - y) * over_dx, dw * over_dx);
    });
    return dx;
  };

  const auto list = lanes.scratch();
  const auto listed_hit = [&](int i) -> Ints& { return reinterpret_cast<Ints&>(list[i + 2]); };
  int listed = 0;
  const Floats dx = for_neighbours(row_step, [&](Ints hit, Flags valid, Floats slope_y, Floats slope_w) {
    if (listed == 3 * most_neighbours) return;
    list[listed] = select(valid, slope_y, Floats(far));
    list[listed + 1] = slope_w;
    listed_hit(listed) = hit;
    listed += 3;
  });
  Floats least = square(most_kink / dx);
  Ints below = -1, above = -1;
  for_neighbours(-row_step, [&](Ints hit, Flags valid, Floats slope_y, Floats slope_w) {
    slope_y = select(valid, slope_y, Floats(-far));
    const Floats before = least;
    for (int i = 0; i < listed; i += 3) {
      const Floats kink = square(list[i] - slope_y) + square(list[i + 1] - slope_w);
      above = select(kink < least, listed_hit(i), above);
      least = min(kink, least);
    }
    below = select(least < before, hit, below);
  });
  lanes.store(triplets.below, below);
  lanes.store(triplets.above, above);
}
FEMTO_KERNEL(FindTriplets);

FEMTO_DEVICE void MarkSeeds::operator()(compute::Item triplet) const {
  const auto up = [&](std::size_t from) {
    return returned_link(triplets, place, from, triplets.above, triplets.below);
  };
  const std::int64_t second = up(triplet.index);
  is_seed[triplet.index] = second >= 0 && up(second) >= 0 &&
                           returned_link(triplets, place, triplet.index, triplets.below, triplets.above) < 0;
}
FEMTO_KERNEL(MarkSeeds);

FEMTO_DEVICE void WriteSeeds::operator()(compute::Item seed) const {
  std::uint32_t triplet = first_triplet[seed.index];
  seeds[0][seed.index] = triplets.below[triplet];
  seeds[1][seed.index] = triplets.middle[triplet];
  for (int k = 2; k < seed_hits; ++k) {
    seeds[k][seed.index] = triplets.above[triplet];
    triplet = place[triplets.above[triplet]];
  }
}
FEMTO_KERNEL(WriteSeeds);

}  // namespace femto::tpc
