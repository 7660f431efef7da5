#include "femto/compute/kernels/convoy.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::compute {

FEMTO_DEVICE void MoveBytes::operator()(Item item) const {
  const std::size_t first = item.index * word, end = first + word < to.size() ? first + word : to.size();
  const std::uintptr_t addresses =
      reinterpret_cast<std::uintptr_t>(to.address()) | reinterpret_cast<std::uintptr_t>(from.address());
  if (addresses % word == 0 && end - first == word) {
    *reinterpret_cast<std::uint64_t*>(&to[first]) =
        from.empty() ? 0 : *reinterpret_cast<const std::uint64_t*>(&from[first]);
    return;
  }
  for (std::size_t i = first; i < end; ++i) to[i] = from.empty() ? 0 : from[i];
}
FEMTO_KERNEL(MoveBytes);

FEMTO_DEVICE void ScanInGroup::operator()(Group group) const {
  constexpr std::size_t shortest_run = 8;  // a sector of memory
  const Span<std::uint32_t> before = group.scratch<std::uint32_t>(runs);
  const std::size_t length = round_up(divide_up(in.size(), runs), shortest_run),
                    used = divide_up(in.size(), length);
  const auto end_of = [&](std::size_t run) { return run + 1 < used ? (run + 1) * length : in.size(); };
  group.for_each(used, [&](std::size_t run) {
    std::uint32_t sum = 0;
    for (std::size_t i = run * length; i < end_of(run); ++i) sum += in[i];
    before[run] = sum;
  });
  group.once([&] {
    for (std::uint32_t run = 0, sum = 0; run < used; ++run) {
      const std::uint32_t own = before[run];
      before[run] = sum;
      sum += own;
    }
  });
  group.for_each(used, [&](std::size_t run) {
    std::uint32_t sum = before[run];
    for (std::size_t i = run * length; i < end_of(run); ++i) {
      const std::uint32_t own = in[i];
      out[i] = sum;
      sum += own;
    }
  });
}
FEMTO_KERNEL(ScanInGroup);

template <class Key>
FEMTO_DEVICE void ShareSort<Key>::operator()(Item item) const {
  const std::size_t i = item.index, place = first + i;
  if (back) {
    keys[i] = joined.unsorted_keys[joined.order[place]];
    values[i] = joined.unsorted_values[joined.order[place]];
    return;
  }
  joined.keys[place] = joined.unsorted_keys[place] = keys[i];
  joined.unsorted_values[place] = values[i];
  joined.unsorted_owner[place] = owner;
  joined.order[place] = static_cast<std::uint32_t>(place);
}
FEMTO_KERNEL(ShareSort<std::uint32_t>);
FEMTO_KERNEL(ShareSort<std::uint64_t>);

FEMTO_DEVICE void FindOwners::operator()(Item item) const {
  owner[item.index] = unsorted_owner[order[item.index]];
}
FEMTO_KERNEL(FindOwners);

}  // namespace femto::compute
