#include "femto/cc/equations/j_scheme/coupled_tensor.hpp"

#include <cstring>
#include <numeric>

#include "femto/cc/kernels/steps.hpp"

namespace femto::cc {
namespace {

std::vector<QuantumNumbers> common_channels(const LegGroup& rows, const LegGroup& columns,
                                            const std::set<QuantumNumbers>* only) {
  std::vector<QuantumNumbers> common;
  std::ranges::set_intersection(rows.channels(1), columns.channels(-1), std::back_inserter(common));
  if (only != nullptr)
    std::erase_if(common, [&](const QuantumNumbers& channel) { return !only->contains(channel); });
  return common;
}

}  // namespace

CoupledLayout::CoupledLayout(const LegGroup& row_legs, const LegGroup& column_legs,
                             const std::set<QuantumNumbers>* only)
    : channels(common_channels(row_legs, column_legs, only)),
      rows(row_legs, 1, channels),
      columns(column_legs, -1, channels) {
  for (std::size_t i = 0; i < channels.size(); ++i) {
    blocks.push_back({channels[i], rows.sizes[i], columns.sizes[i], size});
    size += static_cast<std::int64_t>(blocks.back().size());
  }
}

// The largest block that is left goes to the rank that has the least.
void CoupledLayout::deal(const Ranks& ranks) {
  if (ranks.size() == 1) return;
  std::vector<Block*> by_size;
  by_size.reserve(blocks.size());
  for (Block& block : blocks) by_size.push_back(&block);
  std::ranges::stable_sort(by_size, std::greater(), &Block::size);
  std::vector<std::int64_t> held(ranks.size());
  for (Block* block : by_size) {
    const auto least = std::ranges::min_element(held);
    block->owner = static_cast<int>(least - held.begin());
    block->offset = std::exchange(*least, *least + static_cast<std::int64_t>(block->size()));
  }
  size = held[ranks.rank()];
}

const CoupledLayout::Block* CoupledLayout::block_of(const QuantumNumbers& channel) const {
  const auto found = std::ranges::lower_bound(blocks, channel, {}, &Block::channel);
  return found != blocks.end() && found->channel == channel ? &*found : nullptr;
}

double overlap(compute::Queue& queue, const CoupledTensor& first, const CoupledTensor& second) {
  std::vector<Chunk> chunks;
  std::vector<int> projections;
  for (const CoupledLayout::Block& block : first.layout->blocks) {
    for (std::size_t start = 0; start < block.size(); start += Chunk::longest) {
      chunks.push_back({block.offset + start, std::min(Chunk::longest, block.size() - start)});
      projections.push_back(block.channel.twice_j + 1);
    }
  }
  const auto listed = queue.upload(chunks);
  const auto sums = queue.allocate<double>(chunks.size());
  queue.launch({.count = chunks.size(), .scratch_bytes = SumProducts::scratch_bytes, .grain = 32},
               SumProducts{listed, first.values, second.values, sums});
  return std::inner_product(projections.begin(), projections.end(), queue.download(sums).begin(), 0.0);
}

void transpose(compute::Queue& queue, const CoupledTensor& from, const CoupledTensor& to) {
  const std::vector<double> given = queue.download(from.values);
  std::vector<double> turned(given.size());
  for (const CoupledLayout::Block& block : from.layout->blocks) {
    for (std::size_t i = 0; i < block.size(); ++i)
      turned[block.offset + i % block.columns * block.rows + i / block.columns] = given[block.offset + i];
  }
  queue.upload(turned, to.values.view());
}

std::vector<double> agreed(const Ranks& ranks, std::vector<double> values) {
  if (ranks.size() == 1 || values.empty()) return values;
  const std::string_view own(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(double));
  const std::string first = ranks.all_gather(ranks.rank() == 0 ? own : "")[0];
  std::memcpy(values.data(), first.data(), std::min(first.size(), own.size()));
  return values;
}

}  // namespace femto::cc
