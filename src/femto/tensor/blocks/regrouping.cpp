#include "femto/tensor/blocks/regrouping.hpp"

#include <algorithm>
#include <cstring>

#include "femto/tensor/blocks/repacking.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

// What a step along each leg adds to the numbers of the row and column tuples.
std::vector<TupleShare> leg_weights(const BlockShape& shape) {
  std::vector<TupleShare> weights(shape.legs.size());
  for (const auto& [legs, part] :
       {std::pair(&shape.rows, &TupleShare::row), {&shape.columns, &TupleShare::column}}) {
    std::uint32_t weight = 1;
    for (std::size_t i = legs->size(); i-- > 0;) {
      const int leg = (*legs)[i];
      weights[leg].*part = weight;
      weight *= static_cast<std::uint32_t>(shape.legs[leg].extent());
    }
  }
  return weights;
}

}  // namespace

Regrouping::Regrouping(const Device& device, Queue& queue, std::shared_ptr<const BlockLayout> from,
                       std::shared_ptr<const BlockLayout> to, const Indices& destinations)
    : device_(device), from_(std::move(from)), to_(std::move(to)) {
  if (from_->shape.is_packed() || to_->shape.is_packed()) throw InputError("packed tensors need a Repacking");
  if (device.ranks().size() > 1) {
    list_patches(*from_, *to_, destinations);
    return;
  }
  Indices sources(destinations.size());
  for (int leg = 0; leg < std::ssize(sources); ++leg) sources[destinations[leg]] = leg;
  list_patches(*to_, *from_, sources);

  std::vector<ChannelStart> starts(from_->rows->channels.size());
  for (const BlockLayout::Block& block : from_->blocks)
    starts[block.row_channel] = {from_->pieces[block.first_piece].offset, block.columns};
  const auto places = [&](const Fusion& fusion) {
    return device.info().has_host_memory()
               ? compute::Span<const TuplePlace>(fusion.places.data(), fusion.places.size())
               : constants_.add(queue, fusion.places);
  };
  tables_ = {{},
             constants_.add(queue, std::exchange(patches_, {})),
             constants_.add(queue, std::exchange(row_shares_, {})),
             constants_.add(queue, std::exchange(column_shares_, {})),
             places(*from_->rows),
             places(*from_->columns),
             constants_.add(queue, starts)};
}

void Regrouping::list_patches(const BlockLayout& walked, const BlockLayout& other,
                              const Indices& other_legs) {
  const std::vector<TupleShare> weights = leg_weights(other.shape);
  const auto list = [&](std::vector<TupleShare>& shares, const Fusion& fusion, const Indices& legs,
                        std::uint32_t channel, std::int64_t first, std::int64_t count) {
    for (std::int64_t i = first; i < first + count; ++i) {
      TupleShare& share = shares.emplace_back();
      fusion.decode(fusion.tuple(channel, i), [&](std::size_t leg, std::uint32_t state) {
        share.row += state * weights[other_legs[legs[leg]]].row;
        share.column += state * weights[other_legs[legs[leg]]].column;
      });
    }
    return static_cast<std::int64_t>(shares.size()) - count;
  };
  constexpr std::int64_t patch_elements = 4096;
  for (const BlockLayout::Block& block : walked.blocks) {
    const std::int64_t width = std::min(block.columns, patch_elements), height = patch_elements / width;
    std::int64_t first_column = -1;
    for (const BlockLayout::Piece& piece :
         std::span(walked.pieces).subspan(block.first_piece, block.piece_count)) {
      if (piece.owner != device_.ranks().rank()) continue;
      if (first_column < 0)
        first_column = list(column_shares_, *walked.columns, walked.shape.columns, block.column_channel, 0,
                            block.columns);
      const std::int64_t first_row =
          list(row_shares_, *walked.rows, walked.shape.rows, block.row_channel, piece.first_row, piece.rows);
      for (std::int64_t top = 0; top < piece.rows; top += height) {
        for (std::int64_t left = 0; left < block.columns; left += width) {
          patches_.push_back({piece.offset + top * block.columns + left, block.columns,
                              static_cast<std::uint32_t>(first_row + top),
                              static_cast<std::uint32_t>(std::min(height, piece.rows - top)),
                              static_cast<std::uint32_t>(first_column + left),
                              static_cast<std::uint32_t>(std::min(width, block.columns - left))});
        }
      }
    }
  }
}

// Each element travels with its offset, in rounds that bound the messages.
Tensor Regrouping::exchanged(Queue& queue, Type type, compute::Span<std::byte> from) const {
  constexpr std::int64_t round_elements = 1 << 20;
  const Ranks& ranks = device_.ranks();
  const std::size_t bytes = element_bytes(type), entry_bytes = sizeof(std::int64_t) + bytes;
  const std::vector<std::byte> source = queue.download(from);
  std::vector<std::byte> received(to_->held[ranks.rank()] * bytes);
  auto patch = patches_.begin();
  for (std::int64_t start = 0; start < std::ranges::max(from_->held); start += round_elements) {
    std::vector<std::string> outgoing(ranks.size());
    for (; patch != patches_.end() && patch->offset < start + round_elements; ++patch) {
      for (std::uint32_t i = 0; i < patch->rows * patch->columns; ++i) {
        const std::uint32_t row = i / patch->columns, column = i % patch->columns;
        const TupleShare down = row_shares_[patch->first_row + row],
                         across = column_shares_[patch->first_column + column];
        const BlockLayout::Block& block = *to_->block_with_row(down.row + across.row);
        const std::int64_t position = to_->rows->places[down.row + across.row].position;
        const BlockLayout::Piece& piece = to_->piece_at(block, position);
        const std::int64_t offset = piece.offset + (position - piece.first_row) * block.columns +
                                    to_->columns->places[down.column + across.column].position;
        const std::byte* const value = &source[(patch->offset + row * patch->row_stride + column) * bytes];
        outgoing[piece.owner]
            .append(reinterpret_cast<const char*>(&offset), sizeof offset)
            .append(reinterpret_cast<const char*>(value), bytes);
      }
    }
    for (const std::string& message :
         ranks.exchange(std::vector<std::string_view>(outgoing.begin(), outgoing.end()))) {
      for (std::size_t at = 0; at < message.size(); at += entry_bytes) {
        std::int64_t offset = 0;
        std::memcpy(&offset, &message[at], sizeof offset);
        std::memcpy(&received[offset * bytes], &message[at + sizeof offset], bytes);
      }
    }
  }
  Tensor result(queue, type, {to_->held[ranks.rank()]});
  queue.upload(received, result.bytes());
  return result;
}

void Regrouping::run(Queue& queue, const BlockTensor& from, BlockTensor& to, Scalar alpha,
                     Scalar beta) const {
  run(queue, to.type(), from.values().bytes(), to.values().bytes(), alpha, beta);
}

void Regrouping::run(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to,
                     Scalar alpha, Scalar beta) const {
  if (device_.ranks().size() > 1)
    return add_scaled(queue, type, exchanged(queue, type, from).bytes(), to, alpha, beta);
  launch_for<GatherPatches>(type, queue, {.count = tables_.patches.size(), .grain = 16},
                            make_operands(type, from.address(), nullptr, to.address(), alpha, beta),
                            tables_.patches, tables_.row_shares, tables_.column_shares, tables_.row_places,
                            tables_.column_places, tables_.starts);
}

}  // namespace femto::tensor
