#include "compute/kernels/mistakes.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::test {

FEMTO_DEVICE void MakeMistake::operator()(compute::Group group) const {
  constexpr std::size_t count = values_for_each_group;
  const std::uint32_t* const in = input.address() + group.index() * count;
  std::uint32_t* const out = values.address() + group.index() * count;
  std::uint32_t* const scratch = group.scratch<std::uint32_t>(count).address();

  group.for_each(count, [&](std::size_t i) {
    if (mistake == Mistake::read_before_any_write) out[i] = scratch[i];
    scratch[i] = in[i];
  });
  group.for_each(count, [&](std::size_t i) {
    const std::size_t neighbour = (i + 1) % count;
    out[i] = scratch[neighbour];
    switch (mistake) {
      case Mistake::read_past_the_end:
        out[i] = in[i + 1];
        break;
      case Mistake::write_before_the_start:
        if (i == 0 && group.index() == 0) *(out - 1) = 1;
        break;
      case Mistake::write_past_the_scratch:
        if (i == 0) scratch[count] = 1;
        break;
      case Mistake::misaligned_read:
        out[i] = *reinterpret_cast<const std::uint32_t*>(reinterpret_cast<const char*>(in) + i);
        break;
      case Mistake::all_threads_write:
        out[0] = 1;
        break;
      case Mistake::all_groups_write:
        values[i] = 1;
        break;
      case Mistake::read_a_neighbours_write:
        if (i == 0) out[0] = out[1];
        break;
      case Mistake::write_what_a_neighbour_reads:
        if (i == 1) scratch[3] = 1;
        break;
      case Mistake::plain_read_of_an_atomic:
        compute::atomic_add(scratch[0], 1);
        break;
      case Mistake::barrier_for_some_threads:
        if (i == 0) group.once([] {});
        break;
      default:
        break;
    }
  });
}
FEMTO_KERNEL(MakeMistake);

}  // namespace femto::test
