#include "femto/cc/equations/j_scheme/triples_factors.hpp"

#include <numeric>

namespace femto::cc {
namespace {

constexpr HoleOrbit no_hole{-1, 0};

int index_of_pair(const CoupledStates::PairPlace& place, int first, int second) {
  return place.first + first * place.strides[0] + second * place.strides[1];
}

}  // namespace

CoupledTriplesFactors::CoupledTriplesFactors(const CoupledState& state, const CoupledStates& pairs,
                                             std::span<const QuantumNumbers> channels,
                                             const CoupledTensor* t1, const CoupledTensor* t2)
    : context_(state.context) {
  const auto on_host = [&](const CoupledTensor* tensor) {
    return tensor == nullptr ? OnHost()
                             : OnHost{tensor->layout.get(), context_.queue.download(tensor->values)};
  };
  t1_ = on_host(t1);
  t2_ = on_host(t2);
  ovoo_ = on_host(state.elements.at("v", "ovoo").get());
  const OnHost vvov = on_host(t2 == nullptr ? nullptr : state.elements.at("v", "vvov").get()),
               vvoo = on_host(state.elements.at("v", "vvoo").get());
  std::vector<double> values;
  values.reserve(vvov.values.size() + 3 * vvoo.values.size());
  for (std::size_t block = 0; block < channels.size(); ++block)
    list_slabs(channels_.emplace_back(Channel{channels[block], pairs.sizes[block]}), vvov, vvoo, values);
  first_factors_ = context_.queue.upload(values);
}

void CoupledTriplesFactors::list_slabs(Channel& channel, const OnHost& vvov, const OnHost& vvoo,
                                       std::vector<double>& values) const {
  // Appends a tensor's columns for a hole with some orbits of a sector, and returns their number.
  const auto append = [&](const OnHost& tensor, const HoleOrbit& hole, int sector, int first, int count) {
    const CoupledStates::PairPlace place =
        tensor.layout->columns.place_of_pair(hole.sector, sector, channel.numbers.twice_j);
    if (place.factor == 0 || tensor.layout->channels[place.block] != channel.numbers) return 0;
    const CoupledLayout::Block& block = tensor.layout->blocks[place.block];
    for (int radial = first; radial < first + count; ++radial) {
      const double* const column = &tensor.values[block.offset + index_of_pair(place, hole.radial, radial)];
      for (std::int64_t row = 0; row < block.rows; ++row)
        values.push_back(place.factor * column[row * block.columns]);
    }
    return count;
  };
  const std::vector<OrbitSpace::Sector>& holes = space(true).sectors;
  for (HoleOrbit i{0, 0}; i.sector < std::ssize(holes); i = i.radial + 1 < holes[i.sector].size
                                                                ? HoleOrbit{i.sector, i.radial + 1}
                                                                : HoleOrbit{i.sector + 1, 0}) {
    Slab connected{std::ssize(values), 0};
    for (const bool is_hole : {true, false}) {
      for (int sector = 0; t2_.layout != nullptr && sector < std::ssize(space(is_hole).sectors); ++sector) {
        const int rows = append(is_hole ? t2_ : vvov, i, sector, 0, space(is_hole).sectors[sector].size);
        if (rows > 0)
          connected.sums.push_back({is_hole, sector, std::exchange(connected.rows, connected.rows + rows)});
      }
    }
    if (connected.rows > 0) channel.slabs[{i, no_hole}] = std::move(connected);
    for (int sector = i.sector; t1_.layout != nullptr && sector < std::ssize(holes); ++sector) {
      for (int radial = sector == i.sector ? i.radial : 0; radial < holes[sector].size; ++radial) {
        const std::int64_t offset = std::ssize(values);
        if (append(vvoo, i, sector, radial, 1) > 0) channel.slabs[{i, {sector, radial}}] = {offset, 1};
      }
    }
  }
}

// The first force takes |(jk)K, i> to |(xa)K, i>. Recoupled to |(xi)Y, a>, that meets the second, whose rows
// are stored in the order (i x).
void CoupledTriplesFactors::add_connected(Channel& channel, const Slab& slab, int twice_total,
                                          const TriplesLayout::Matrix& matrix,
                                          const HoleTripleState::Parent& parent, double* second) const {
  const int ji = space(true).sectors[parent.i.sector].numbers.twice_j, y = channel.numbers.twice_j;
  const std::vector<OrbitSpace::Sector>& particles = space(false).sectors;
  for (const auto& [is_hole, sector, first_row] : slab.sums) {
    const OnHost& tensor = is_hole ? ovoo_ : t2_;
    const CoupledStates::PairPlace column =
        tensor.layout->columns.place_of_pair(parent.j.sector, parent.k.sector, parent.twice_k);
    if (column.factor == 0) continue;
    const CoupledLayout::Block& block = tensor.layout->blocks[column.block];
    const double* const elements =
        &tensor.values[block.offset + index_of_pair(column, parent.j.radial, parent.k.radial)];
    const OrbitSpace::Sector& x = space(is_hole).sectors[sector];
    const double common =
        (is_hole ? 1 : -1) * exchange_sign(x.numbers.twice_j, ji, y) * parent.coefficient * column.factor;
    for (int a = 0; a < std::ssize(particles); ++a) {
      if (matrix.first_columns[a] < 0 ||
          !is_triangle(x.numbers.twice_j, particles[a].numbers.twice_j, parent.twice_k))
        continue;
      const CoupledStates::PairPlace rows = tensor.layout->rows.place_of_pair(sector, a, parent.twice_k);
      if (rows.factor == 0) continue;
      const double factor = common * rows.factor *
                            channel.recoupling(x.numbers.twice_j, particles[a].numbers.twice_j, ji,
                                               parent.twice_k, y, twice_total);
      for (int nx = 0; nx < x.size; ++nx) {
        double* const row = second + (first_row + nx) * matrix.columns + matrix.first_columns[a];
        for (int na = 0; na < particles[a].size; ++na)
          row[na * triples_width] +=
              factor * elements[std::int64_t{index_of_pair(rows, nx, na)} * block.columns];
      }
    }
  }
}

CoupledTriplesFactors::Product CoupledTriplesFactors::product_for(
    Channel& channel, const TriplesLayout& layout, const TriplesLayout::Matrix& matrix,
    std::span<const HoleTripleState> holes) const {
  Product made;
  std::map<const Slab*, int> first_rows;
  // The second factors for a slab, which joins the product when it is first needed.
  const auto second_for = [&](const Slab& slab) {
    const auto [entry, is_new] = first_rows.try_emplace(&slab, made.depth);
    if (is_new) {
      made.slabs.push_back(&slab);
      made.second.resize(static_cast<std::size_t>(made.depth += slab.rows) * matrix.columns);
    }
    return &made.second[static_cast<std::size_t>(entry->second) * matrix.columns];
  };
  for (std::size_t h = 0; h < holes.size() && matrix.columns > 0; ++h) {
    for (const HoleTripleState::Parent& parent : holes[h].parents) {
      if (const auto found = channel.slabs.find({parent.i, no_hole}); found != channel.slabs.end())
        add_connected(channel, found->second, layout.channel.twice_j, matrix, parent,
                      second_for(found->second) + h);

      const auto found = channel.slabs.find({parent.j, parent.k});
      if (found == channel.slabs.end() || parent.twice_k != channel.numbers.twice_j) continue;
      const CoupledLayout::Block* const block =
          t1_.layout->block_of(space(true).sectors[parent.i.sector].numbers);
      if (block == nullptr) continue;
      double* const second = second_for(found->second) + h;
      const int column =
          t1_.layout->columns.multiplets_of({static_cast<std::uint16_t>(parent.i.sector)})[0].first +
          parent.i.radial;
      for (const CoupledStates::Multiplet& a : t1_.layout->rows.by_block[block - t1_.layout->blocks.data()]) {
        for (int na = 0; na < space(false).sectors[a.sectors[0]].size; ++na) {
          second[matrix.first_columns[a.sectors[0]] + na * triples_width] +=
              parent.coefficient * t1_.values[block->offset + (a.first + na) * block->columns + column];
        }
      }
    }
  }
  return made;
}

compute::Span<const double> CoupledTriplesFactors::multiply(const TriplesLayout& layout,
                                                            std::span<const HoleTripleState> holes) {
  std::vector<Product> listed(channels_.size());
  context_.device.threads().for_each(channels_.size(), [&](std::size_t y) {
    listed[y] = product_for(channels_[y], layout, layout.matrices[y], holes);
  });

  std::vector<tensor::MatrixProduct> products;
  std::vector<double> seconds;
  std::int64_t gathered = 0;
  seconds.reserve(std::transform_reduce(listed.begin(), listed.end(), std::size_t{0}, std::plus(),
                                        [](const Product& product) { return product.second.size(); }));
  for (std::size_t y = 0; y < channels_.size(); ++y) {
    const int rows = channels_[y].pairs, columns = layout.matrices[y].columns;
    if (columns > 0)
      products.push_back({gathered, std::ssize(seconds), layout.matrices[y].offset, rows, columns,
                          listed[y].depth, 1, rows, columns, 1, columns, 1});
    gathered += std::int64_t{rows} * listed[y].depth;
    seconds.insert(seconds.end(), listed[y].second.begin(), listed[y].second.end());
  }
  compute::Queue& queue = context_.queue;
  const auto grow = [&](compute::Buffer<double>& buffer, std::size_t size) {
    if (size <= buffer.size()) return;
    buffer = {};
    context_.free_unused_memory();
    buffer = queue.allocate<double>(size);
  };
  grow(gathered_, gathered);
  grow(triples_, layout.size);
  const compute::Buffer<double> second = queue.upload(seconds);
  for (std::size_t y = 0, filled = 0; y < channels_.size(); ++y) {
    for (const Slab* slab : listed[y].slabs) {
      const std::size_t size = static_cast<std::size_t>(slab->rows) * channels_[y].pairs;
      queue.copy(first_factors_.view().slice(slab->offset, size),
                 gathered_.view().slice(std::exchange(filled, filled + size), size));
    }
  }
  tensor::Batch(context_.device, queue, tensor::Type::float64, products, context_.contractions)
      .run(queue, gathered_.view().address(), second.view().address(), triples_.view().address());
  return triples_.view().slice(0, layout.size);
}

}  // namespace femto::cc
