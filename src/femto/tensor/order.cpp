#include "femto/tensor/order.hpp"

#include <bit>
#include <limits>

namespace femto::tensor {
namespace {

struct OrderSearch {
  struct Operand {
    std::size_t number;
    IndexSet indices;
  };

  const Extents& extents;
  IndexSet output;
  std::vector<Operand> open;
  std::size_t next_number;
  std::vector<Pairing> order;

  std::size_t pair(std::size_t left, std::size_t right, IndexSet kept) {
    order.push_back({left, right, kept});
    return next_number++;
  }

  // Pairs the two whose result frees the most memory.
  void pair_greedily() {
    double least = std::numeric_limits<double>::infinity();
    Pairing best{0, 1, 0};
    for (std::size_t j = 1; j < open.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        IndexSet needed = output;
        for (std::size_t other = 0; other < open.size(); ++other)
          needed |= other == i || other == j ? 0 : open[other].indices;
        const IndexSet kept = (open[i].indices | open[j].indices) & needed;
        const double growth =
            volume(kept, extents) - volume(open[i].indices, extents) - volume(open[j].indices, extents);
        if (j == 1 || growth < least) least = growth, best = {i, j, kept};
      }
    }
    open[best.left] = {pair(open[best.left].number, open[best.right].number, best.kept), best.kept};
    open.erase(open.begin() + static_cast<std::ptrdiff_t>(best.right));
  }

  // Dynamic programming over the subsets of the open operands.
  void pair_exactly() {
    const std::size_t all = (std::size_t{1} << open.size()) - 1;
    std::vector<IndexSet> within(all + 1), kept(all + 1);
    for (std::size_t set = 1; set <= all; ++set)
      within[set] = within[set & (set - 1)] | open[std::countr_zero(set)].indices;
    std::vector<double> cost(all + 1);
    std::vector<std::size_t> cut(all + 1);
    for (std::size_t set = 1; set <= all; ++set) {
      kept[set] = within[set] & (output | within[all & ~set]);
      for (std::size_t right = (set - 1) & set; right > (set ^ right); right = (right - 1) & set) {
        const std::size_t left = set ^ right;
        const double total = cost[left] + cost[right] + volume(kept[left] | kept[right], extents);
        if (cut[set] == 0 || total < cost[set]) cost[set] = total, cut[set] = left;
      }
    }
    const auto emit = [&](const auto& self, std::size_t set) -> std::size_t {
      if (std::has_single_bit(set)) return open[std::countr_zero(set)].number;
      const std::size_t left = self(self, cut[set]), right = self(self, set ^ cut[set]);
      return pair(left, right, kept[set]);
    };
    emit(emit, all);
  }
};

}  // namespace

double volume(IndexSet indices, const Extents& extents) {
  double product = 1;
  for (; indices != 0; indices &= indices - 1)
    product *= static_cast<double>(extents[std::countr_zero(indices)]);
  return product;
}

std::vector<Pairing> cheapest_order(const std::vector<IndexSet>& inputs, IndexSet output,
                                    const Extents& extents) {
  OrderSearch search{extents, output, {}, inputs.size(), {}};
  for (std::size_t i = 0; i < inputs.size(); ++i) search.open.push_back({i, inputs[i]});
  while (search.open.size() > 12) search.pair_greedily();
  search.pair_exactly();
  return search.order;
}

}  // namespace femto::tensor
