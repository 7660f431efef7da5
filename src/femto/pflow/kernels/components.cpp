#include "femto/pflow/kernels/components.hpp"

#include "femto/compute/kernel.hpp"

namespace femto::pflow {
namespace {

using compute::atomic_load;
using compute::atomic_store;

// Makes each node on the way point to its grandparent. Racing stores all name an ancestor, so any may win.
FEMTO_INLINE std::uint32_t find_root(Span<std::uint32_t> label, std::uint32_t node) {
  std::uint32_t parent = atomic_load(label[node]);
  for (std::uint32_t above = 0; (above = atomic_load(label[parent])) != parent; parent = above) {
    atomic_store(label[node], above);
    node = parent;
  }
  return parent;
}

}  // namespace

// As unsigned numbers, the -1 of a missing neighbour is larger than any node.

FEMTO_DEVICE void PointToSmallerNeighbour::operator()(compute::Item node) const {
  auto smallest = static_cast<std::uint32_t>(node.index);
  for (std::size_t j = 0; j < neighbour.count(); ++j) {
    const auto other = static_cast<std::uint32_t>(neighbour[j][node.index]);
    smallest = other < smallest ? other : smallest;
  }
  label[node.index] = smallest;
}
FEMTO_KERNEL(PointToSmallerNeighbour);

FEMTO_DEVICE void HookRoots::operator()(compute::Item node) const {
  // Marking the links first spares a branch for each.
  std::uint32_t links = 0;
  for (std::size_t j = 0; j < neighbour.count(); ++j)
    links |= std::uint32_t{static_cast<std::uint32_t>(neighbour[j][node.index]) < node.index} << j;
  // A lone link has been made already.
  if ((links & (links - 1)) == 0) return;
  std::uint32_t own = find_root(label, static_cast<std::uint32_t>(node.index));
  for (; links != 0; links &= links - 1) {
    auto other = static_cast<std::uint32_t>(neighbour[compute::lowest_bit(links)][node.index]);
    for (other = find_root(label, other); own != other;) {
      const std::uint32_t larger = own > other ? own : other;
      own = own > other ? other : own;
      const std::uint32_t found = compute::atomic_compare_exchange(label[larger], larger, own);
      other = found == larger ? own : found;
    }
  }
}
FEMTO_KERNEL(HookRoots);

// No short cuts are stored here: a late one could overwrite another node's final label.
FEMTO_DEVICE void PointToRoot::operator()(compute::Item node) const {
  std::uint32_t root = atomic_load(label[node.index]);
  for (std::uint32_t above = 0; (above = atomic_load(label[root])) != root;) root = above;
  atomic_store(label[node.index], root);
}
FEMTO_KERNEL(PointToRoot);

}  // namespace femto::pflow
