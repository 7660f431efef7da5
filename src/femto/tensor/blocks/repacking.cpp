#include "femto/tensor/blocks/repacking.hpp"

#include <algorithm>
#include <cstring>

#include "femto/tensor/blocks/element_finder.hpp"
#include "femto/tensor/kernels/regroup.hpp"
#include "femto/tensor/operation.hpp"

namespace femto::tensor {
namespace {

void gather_listed(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to,
                   const std::uint32_t* list, int terms, Scalar alpha, Scalar beta,
                   const std::uint32_t* targets = nullptr) {
  const std::size_t count = to.size() / element_bytes(type);
  const compute::Launch launch{.count = compute::divide_up(count, GatherOnCpu<double>::chunk), .grain = 16};
  const Operands operands = make_operands(type, from.address(), nullptr, to.address(), alpha, beta);
  if (queue.device().has_vector_kernels()) {
    launch_for<GatherOnCpu>(type, queue, launch, operands, list, targets, count, terms);
  } else {
    launch_for<GatherOnGpu>(type, queue, launch, operands, list, targets, count, terms);
  }
}

// Where an element of the loose layout is in the packed one. Each bit of `swaps` is a pair that was turned.
struct PackedPlace {
  std::uint32_t offset, swaps;

  std::uint32_t entry(std::size_t at) const { return 2 * at + (count_bits(swaps) & 1); }
};

class PackedPlaces {
 public:
  PackedPlaces(const BlockLayout& packed, const BlockLayout& loose, const Indices& loose_legs)
      : loose_(loose), finder_(packed) {
    const BlockShape& shape = packed.shape;
    for (const std::array<int, 2>& kept : loose.shape.antisymmetric) {
      const auto becomes = [&](auto pair) { return std::array{loose_legs[pair[0]], loose_legs[pair[1]]}; };
      if (std::ranges::count(shape.antisymmetric, kept, becomes) == 0)
        throw InputError("one tensor's antisymmetric pairs must include the other's");
    }
    for (const auto& [units, group] : {std::pair(&rows_, &shape.rows), {&columns_, &shape.columns}}) {
      for (std::size_t i = 0; i < group->size(); ++i) {
        const int leg = (*group)[i];
        Unit unit{loose_legs[leg], -1, static_cast<std::uint32_t>(shape.legs[leg].extent()), 0};
        if (std::ranges::count(shape.antisymmetric, leg, [](auto pair) { return pair[0]; }) > 0) {
          unit.partner = loose_legs[(*group)[++i]];
          if (std::ranges::count(loose.shape.antisymmetric, std::array{unit.leg, unit.partner}) == 0)
            unit.bit = std::exchange(terms, 2 * terms);
        }
        units->push_back(unit);
      }
    }
  }

  /// Calls `visit(loose offset, owner, place)` for those of a piece's elements that the packed layout
  /// implies.
  template <class Visit>
  void walk(const BlockLayout::Piece& piece, Visit visit) const {
    loose_.walk_runs(piece, [&](const BlockLayout::Run& run) {
      Numbers down, across, swaps;
      std::fill_n(swaps.begin(), run.size, 0);
      number_tuples(rows_, run, down, swaps);
      number_tuples(columns_, run, across, swaps);
      // Short loops let many of their cache misses overlap.
      std::array<const ElementFinder::Row*, BlockLayout::Run::longest> rows;
      for (std::size_t i = 0; i < run.size; ++i) {
        rows[i] = swaps[i] >= vanishes ? nullptr : finder_.row(down[i]);
        __builtin_prefetch(rows[i]);
      }
      for (std::size_t i = 0; i < run.size; ++i) {
        if (rows[i] != nullptr) across[i] = rows[i]->offset + finder_.column(across[i]);
      }
      for (std::size_t i = 0; i < run.size; ++i) {
        if (rows[i] != nullptr)
          visit(static_cast<std::uint32_t>(piece.offset + run.first + i), rows[i]->owner,
                PackedPlace{across[i], swaps[i]});
      }
    });
  }

  /// The packed elements of one rank, by the states of their rows and not block by block.
  std::vector<std::uint32_t> by_row_states() const {
    std::vector<std::uint32_t> offsets;
    for (const ElementFinder::Row& row : finder_.rows()) {
      for (int column = 0; column < row.columns; ++column) offsets.push_back(row.offset + column);
    }
    return offsets;
  }

  /// The loose elements for each packed one.
  int terms = 1;

 private:
  // A leg or an antisymmetric pair of the packed layout, by the loose one's legs.
  struct Unit {
    int leg, partner;
    std::uint32_t extent, bit;
  };

  using Numbers = std::array<std::uint32_t, BlockLayout::Run::longest>;
  static constexpr std::uint32_t vanishes = 1U << 31;  // among the swaps: a pair's states are the same

  static void number_tuples(const std::vector<Unit>& units, const BlockLayout::Run& run, Numbers& tuples,
                            Numbers& swaps) {
    std::fill_n(tuples.begin(), run.size, 0);
    for (const auto [leg, partner, extent, bit] : units) {
      const std::int32_t* const one = run.states(leg);
      if (partner < 0) {
        for (std::size_t i = 0; i < run.size; ++i) tuples[i] = tuples[i] * extent + one[i];
        continue;
      }
      const std::int32_t* const other = run.states(partner);
      for (std::size_t i = 0; i < run.size; ++i) {
        const std::int32_t lower = std::min(one[i], other[i]);
        tuples[i] = (tuples[i] * extent + lower) * extent + (one[i] + other[i] - lower);
        swaps[i] |= (one[i] > other[i] ? bit : 0) | (one[i] == other[i] ? vanishes : 0);
      }
    }
  }

  const BlockLayout& loose_;
  ElementFinder finder_;
  std::vector<Unit> rows_, columns_;
};

}  // namespace

void add_scaled(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to,
                Scalar alpha, Scalar beta) {
  gather_listed(queue, type, from, to, nullptr, 1, alpha, beta);
}

Repacking::Repacking(const Device& device, Queue& queue, const BlockLayout& from, const BlockLayout& to,
                     const Indices& destinations)
    : ranks_(from.held.size() > 1 ? device.ranks() : Ranks()) {
  scatters_ = ranks_.size() == 1 && from.shape.row_charges &&
              to.shape.antisymmetric.size() == from.shape.antisymmetric.size();
  const bool folds = scatters_ || to.shape.antisymmetric.size() > from.shape.antisymmetric.size();
  const BlockLayout &packed = folds ? to : from, &loose = folds ? from : to;
  Indices loose_legs = destinations;
  for (int leg = 0; folds && leg < std::ssize(destinations); ++leg) loose_legs[destinations[leg]] = leg;
  const PackedPlaces places(packed, loose, loose_legs);
  if (std::max(std::ranges::max(loose.held), places.terms * std::ranges::max(packed.held)) >= no_element / 2)
    throw OutOfMemory("a packed tensor with 2^31 elements on one rank cannot be regrouped; use more ranks");
  constexpr std::size_t padding = GatherOnCpu<double>::ahead;
  terms_ = folds ? places.terms : 1;
  std::vector<std::uint32_t> taken((scatters_ ? from : to).held[ranks_.rank()] * terms_ + padding,
                                   no_element);
  const auto slot = [&](PackedPlace place) { return std::size_t{place.offset} * terms_ + place.swaps; };

  if (ranks_.size() == 1) {
    device.threads().for_ranges(loose.pieces.size(), 1, [&](std::size_t begin, std::size_t end) {
      for (const BlockLayout::Piece& piece : std::span(loose.pieces).subspan(begin, end - begin)) {
        places.walk(piece, [&](std::uint32_t at, int /*owner*/, PackedPlace place) {
          if (scatters_) {
            taken[at] = place.offset;
          } else {
            taken[folds ? slot(place) : at] = place.entry(folds ? at : place.offset);
          }
        });
      }
    });
    if (terms_ > 1) {
      // The terms of neighbouring states share cache lines, and those of one block do not.
      const std::vector<std::uint32_t> targets = places.by_row_states();
      std::vector<std::uint32_t> ordered(taken.size(), no_element);
      for (std::size_t i = 0; i < targets.size(); ++i) {
        for (int term = 0; term < terms_; ++term)
          ordered[i * terms_ + term] = taken[slot({targets[i], 0}) + term];
      }
      taken = std::move(ordered);
      targets_ = queue.upload(targets);
    }
    taken_ = queue.upload(taken);
    return;
  }

  // Each rank tells the owners of the packed elements which of them its loose ones are, once.
  std::vector<std::vector<std::uint32_t>> own(ranks_.size());
  std::vector<std::string> told(ranks_.size());
  for (const BlockLayout::Piece& piece : loose.pieces) {
    if (piece.owner != ranks_.rank()) continue;
    places.walk(piece, [&](std::uint32_t at, int owner, PackedPlace place) {
      own[owner].push_back(at);
      told[owner].append(reinterpret_cast<const char*>(&place), sizeof place);
    });
  }
  told = ranks_.exchange(std::vector<std::string_view>(told.begin(), told.end()));
  std::vector<std::uint32_t> sent;
  std::uint32_t received = 0;
  for (int other = 0; other < ranks_.size(); ++other) {
    const std::size_t before = sent.size();
    for (const std::uint32_t at : own[other]) {
      if (folds) {
        sent.push_back(2 * at);
      } else {
        taken[at] = 2 * received++;
      }
    }
    for (std::size_t i = 0; i < told[other].size(); i += sizeof(PackedPlace)) {
      PackedPlace place{};
      std::memcpy(&place, &told[other][i], sizeof place);
      if (folds) {
        taken[slot(place)] = place.entry(received++);
      } else {
        sent.push_back(place.entry(place.offset));
      }
    }
    sent_counts_.push_back(sent.size() - before);
  }
  sent.resize(sent.size() + padding, no_element);
  sent_ = queue.upload(sent);
  taken_ = queue.upload(taken);
}

compute::Buffer<std::byte> Repacking::exchanged(Queue& queue, Type type,
                                                compute::Span<std::byte> from) const {
  const auto picked =
      queue.allocate<std::byte>((sent_.size() - GatherOnCpu<double>::ahead) * element_bytes(type));
  gather_listed(queue, type, from, picked, sent_.view().address(), 1, 1, 0);
  const std::vector<std::byte> bytes = queue.download(picked);
  std::vector<std::string_view> messages;
  const char* next = reinterpret_cast<const char*>(bytes.data());
  for (const std::size_t count : sent_counts_)
    next += messages.emplace_back(next, count * element_bytes(type)).size();
  return exchange_to_device(ranks_, queue, messages);
}

void Repacking::run(Queue& queue, Type type, compute::Span<std::byte> from, compute::Span<std::byte> to,
                    Scalar alpha, Scalar beta) const {
  if (scatters_) {
    if (beta != 1.0) beta == 0.0 ? queue.zero(to) : add_scaled(queue, type, to, to, beta, 0);
    const std::size_t count = from.size() / element_bytes(type);
    return launch_for<ScatterListed>(type, queue, {.count = count, .grain = 1 << 15},
                                     make_operands(type, from.address(), nullptr, to.address(), alpha, 1),
                                     taken_.view().slice(0, count));
  }
  const auto received = ranks_.size() > 1 ? exchanged(queue, type, from) : compute::Buffer<std::byte>();
  gather_listed(queue, type, ranks_.size() > 1 ? received.view() : from, to, taken_.view().address(), terms_,
                alpha / static_cast<double>(terms_), beta, targets_.view().address());
}

compute::Buffer<std::byte> exchange_to_device(const Ranks& ranks, Queue& queue,
                                              std::span<const std::string_view> messages) {
  const std::vector<std::string> incoming = ranks.exchange(messages);
  std::size_t size = 0;
  for (const std::string& message : incoming) size += message.size();
  auto received = queue.allocate<std::byte>(size);
  std::size_t at = 0;
  for (const std::string& message : incoming) {
    queue.upload(std::as_bytes(std::span(message)), received.view().slice(at, message.size()));
    at += message.size();
  }
  return received;
}

}  // namespace femto::tensor
