#include "femto/cc/equations/j_scheme/recoupling_plan.hpp"

#include <numbers>

#include "femto/cc/equations/j_scheme/coupling_trees.hpp"

namespace femto::cc {
namespace {

// A tile, perhaps with the first two legs of a side swapped.
struct TileImage {
  std::array<std::uint16_t, max_tensor_legs> sectors;
  CouplingTree tree;
  ByLeg origins;  // which leg of the tile each leg is
  double factor;

  void swap_pair(std::size_t first) {
    factor *= exchange_sign(tree.legs[first], tree.legs[first + 1], tree.couplings[first + 1]);
    std::swap(sectors[first], sectors[first + 1]);
    std::swap(tree.legs[first], tree.legs[first + 1]);
    std::swap(origins[first], origins[first + 1]);
    tree.couplings[first] = tree.legs[first];
  }
};

// One side of a layout, and where its legs start among the tensor's.
struct LayoutSide {
  const CoupledStates* states;
  std::size_t first, count;

  static std::array<LayoutSide, 2> of(const CoupledLayout& layout) {
    const std::size_t rows = layout.rows.group.legs.size();
    return {{{&layout.rows, 0, rows}, {&layout.columns, rows, layout.columns.group.legs.size()}}};
  }
  bool is_packed() const { return states->group.is_packed; }
};

class RecouplingLists {
 public:
  RecouplingLists(const CoupledLayout& from, const CoupledLayout& to, std::span<const int> sources,
                  bool projects)
      : from_(from),
        inputs_(LayoutSide::of(from)),
        outputs_(LayoutSide::of(to)),
        sources_(sources),
        projects_(projects),
        expansions_(from, to, sources) {
    for (std::size_t block = 0; block < to.blocks.size(); ++block) {
      for (const CoupledStates::Multiplet& row : to.rows.by_block[block]) {
        for (const CoupledStates::Multiplet& column : to.columns.by_block[block])
          add_tile(to.blocks[block], {&row, &column});
      }
    }
  }

  std::vector<TileSum> sums;
  std::vector<TileTerm> terms;
  std::vector<TilePlace> places;

 private:
  void add_tile(const CoupledLayout::Block& block,
                const std::array<const CoupledStates::Multiplet*, 2>& multiplets) {
    std::array<TileImage, 4> images{};
    TileImage& tile = images[0];
    tile.factor = 1;
    std::uint32_t elements = 1;
    for (int side = 0; side < 2; ++side) {
      for (std::size_t i = 0, leg = outputs_[side].first; i < outputs_[side].count; ++i, ++leg) {
        const OrbitSpace::Sector& sector = outputs_[side].states->sector(multiplets[side]->sectors, i);
        tile.sectors[leg] = multiplets[side]->sectors[i];
        tile.tree.legs[leg] = static_cast<std::uint8_t>(sector.numbers.twice_j);
        tile.tree.couplings[leg] = multiplets[side]->couplings[i];
        tile.origins[leg] = static_cast<std::uint8_t>(leg);
        elements *= sizes_[leg] = static_cast<std::uint8_t>(sector.size);
      }
    }
    const ByLeg in_order = tile.origins;
    std::size_t count = 1;
    for (const LayoutSide& side : outputs_) {
      if (!side.is_packed()) continue;
      const bool are_alike = tile.sectors[side.first] == tile.sectors[side.first + 1];
      const bool needs_image = !stays_packed(side) || (projects_ && are_alike);
      for (std::size_t i = 0; i < count; ++i) {
        images[i].factor *= (are_alike ? 1 : std::numbers::sqrt2) / (needs_image ? 2 : 1);
        if (needs_image) (images[count + i] = images[i]).swap_pair(side.first);
      }
      if (needs_image) count *= 2;
    }
    const std::size_t first_term = terms.size();
    for (const TileImage& image : std::span(images).first(count)) add_terms(image);
    if (terms.size() == first_term) return;
    sums.push_back({view_of(block, multiplets, places_for(in_order, 1)), elements,
                    static_cast<std::uint32_t>(terms.size() - first_term), first_term});
  }

  bool stays_packed(const LayoutSide& output) const {
    const auto [low, high] = std::minmax(sources_[output.first], sources_[output.first + 1]);
    return std::ranges::any_of(inputs_, [&, first = static_cast<std::size_t>(low),
                                         is_pair = high == low + 1](const LayoutSide& input) {
      return input.is_packed() && input.first == first && is_pair;
    });
  }

  void add_terms(const TileImage& image) {
    TileImage source{.factor = image.factor};
    for (std::size_t leg = 0; leg < sources_.size(); ++leg) {
      source.sectors[sources_[leg]] = image.sectors[leg];
      source.tree.legs[sources_[leg]] = image.tree.legs[leg];
      source.origins[sources_[leg]] = image.origins[leg];
    }
    // Brings the source into the order in which it is stored.
    const auto as_stored = [&](TileImage stored) {
      for (const LayoutSide& side : inputs_) {
        if (!side.is_packed() || stored.sectors[side.first] == stored.sectors[side.first + 1]) continue;
        stored.factor /= std::numbers::sqrt2;
        if (stored.sectors[side.first] > stored.sectors[side.first + 1]) stored.swap_pair(side.first);
      }
      return stored;
    };
    const TileImage place = as_stored(source);
    std::array<std::span<const CoupledStates::Multiplet>, 2> candidates;
    for (int side = 0; side < 2; ++side) {
      CoupledStates::Sectors sectors{};
      std::copy_n(place.sectors.begin() + inputs_[side].first, inputs_[side].count, sectors.begin());
      candidates[side] = inputs_[side].states->multiplets_of(sectors);
      if (candidates[side].empty()) return;
    }

    const std::uint32_t first_place = places_for(place.origins, 0);
    for (const auto& [couplings, coefficient] : expansions_.of(image.tree)) {
      source.tree.couplings = couplings;
      const TileImage stored = as_stored(source);
      std::array<const CoupledStates::Multiplet*, 2> found{};
      for (int side = 0; side < 2; ++side) {
        CoupledStates::Couplings wanted{};
        std::copy_n(stored.tree.couplings.begin() + inputs_[side].first, inputs_[side].count, wanted.begin());
        const auto key_of = [](const CoupledStates::Multiplet& multiplet) {
          return sort_key(multiplet.couplings);
        };
        const auto at = std::ranges::lower_bound(candidates[side], sort_key(wanted), {}, key_of);
        if (at != candidates[side].end() && key_of(*at) == sort_key(wanted)) found[side] = &*at;
      }
      if (found[0] != nullptr && found[1] != nullptr)
        terms.push_back(
            {view_of(from_.blocks[found[0]->block], found, first_place), coefficient * stored.factor});
    }
  }

  static TileView view_of(const CoupledLayout::Block& block,
                          const std::array<const CoupledStates::Multiplet*, 2>& multiplets,
                          std::uint32_t first_place) {
    return {block.offset + std::int64_t{multiplets[0]->first} * block.columns + multiplets[1]->first,
            static_cast<std::uint32_t>(block.columns), first_place};
  }

  // The list of where the present tile's elements are in a tile of the input or the output.
  std::uint32_t places_for(const ByLeg& origins, int is_output) {
    const auto [entry, is_new] = known_places_[is_output].try_emplace({origins, sizes_}, places.size());
    if (!is_new) return entry->second;
    int elements = 1;
    for (std::size_t leg = 0; leg < sources_.size(); ++leg) elements *= sizes_[leg];
    for (int element = 0; element < elements; ++element) {
      std::array<int, max_tensor_legs> radial{};
      for (int leg = static_cast<int>(sources_.size()), rest = element; leg-- > 0; rest /= sizes_[leg])
        radial[leg] = rest % sizes_[leg];
      const auto index_in = [&](const LayoutSide& side) {
        int index = 0;
        for (const int leg : std::span(origins).subspan(side.first, side.count))
          index = index * sizes_[leg] + radial[leg];
        return static_cast<std::uint16_t>(index);
      };
      const std::array<LayoutSide, 2>& sides = is_output != 0 ? outputs_ : inputs_;
      places.push_back({index_in(sides[0]), index_in(sides[1])});
    }
    return entry->second;
  }

  const CoupledLayout& from_;
  std::array<LayoutSide, 2> inputs_, outputs_;
  std::span<const int> sources_;
  bool projects_;
  TreeExpansions expansions_;
  ByLeg sizes_{};  // of the present tile
  std::array<std::unordered_map<LegPairKey, std::uint32_t, LegPairKey::Hash>, 2> known_places_;
};

}  // namespace

RecouplingPlan::RecouplingPlan(compute::Queue& queue, const CoupledLayout& from, const CoupledLayout& to,
                               std::span<const int> sources, bool projects) {
  const RecouplingLists lists(from, to, sources, projects);
  sums_ = queue.upload(lists.sums);
  terms_ = queue.upload(lists.terms);
  places_ = queue.upload(lists.places);
}

void RecouplingPlan::add(compute::Queue& queue, compute::Span<const double> from, compute::Span<double> to,
                         double factor) const {
  constexpr std::size_t tiles_for_a_task = 64, threads_for_a_tile = 32;
  queue.launch({.count = sums_.size(), .grain = tiles_for_a_task, .group_size = threads_for_a_tile},
               Recouple{sums_, terms_, places_, from, to, factor});
}

}  // namespace femto::cc
