#include "femto/entropy/coder.hpp"

#include <algorithm>

#include "femto/compute/constants.hpp"
#include "femto/entropy/kernels/rans.hpp"

namespace femto::entropy {
namespace {

using compute::Buffer;
using compute::Queue;

static_assert(std::endian::native == std::endian::little, "words are stored as they lie in memory");

constexpr int least_block_bits = 6, most_block_bits = 24;

/// Where a column's tables come from.
enum Tables { stored, stored_without_contexts, given };

void check(std::size_t values, const Contexts& contexts) {
  if (values > UINT32_MAX) throw InputError("a column must have fewer than 2^32 values");
  if (contexts.count < 1 || contexts.count > Model::most_contexts)
    throw InputError("a column may have 1 to 1024 contexts");
  if (contexts.count > 1 &&
      (contexts.of_values.empty() ? contexts.of_values_narrow.size() : contexts.of_values.size()) != values)
    throw InputError("every value needs a context");
}

ContextColumn column_of(const Contexts& contexts) {
  if (contexts.count == 1) return {};
  return contexts.of_values.empty() ? ContextColumn{.narrow = contexts.of_values_narrow}
                                    : ContextColumn{.wide = contexts.of_values};
}

BlockShape shape_of(std::size_t values, int block_bits, const Model& model, const std::vector<Slots>& slots) {
  const std::vector<Token>& tokens = model.alphabet().tokens;
  std::uint32_t most_bits = 0;
  for (std::size_t begin = 0; begin < slots.size(); begin += tokens.size()) {
    for (std::size_t i = 0; i < tokens.size(); ++i)
      most_bits = std::max(most_bits, slots[begin + i].count > 0 ? tokens[i].bits : 0);
  }
  return {values, std::size_t{1} << block_bits, model.table_bits(),
          static_cast<int>(compute::divide_up(most_bits, BlockShape::bits_per_round))};
}

template <class T>
Alphabet choose_alphabet(Queue& queue, Span<const T> values, const Config& config) {
  if (config.trained != nullptr) return config.trained->alphabet();
  if (config.table_bits < Model::least_table_bits || config.table_bits > Model::most_table_bits)
    throw InputError("table_bits must be from 8 to 12");
  if (config.alphabet) return *config.alphabet;
  if (sizeof(T) == 1) return Alphabet::logarithmic(7, 8);
  const std::size_t step = std::max<std::size_t>(values.size() >> 16, 1);
  const auto sample = queue.allocate<std::uint32_t>(values.size() / step);
  queue.launch(sample.size(), TakeSample<T>{values, step, sample});
  return Alphabet::fitted(queue.download(sample), 8 * sizeof(T), config.table_bits);
}

/// Fills `cells`, and returns their counts.
template <class T>
std::vector<std::uint32_t> find_cells(Queue& queue, Span<const T> values, const Contexts& contexts,
                                      const Alphabet& alphabet, Span<std::uint32_t> cells) {
  using Find = FindCells;
  const std::vector<Token>& tokens = alphabet.tokens;
  std::vector<std::uint16_t> token_of(Find::listed, Find::no_token);
  for (std::size_t i = tokens.size(); i-- > 0;) {
    const std::uint64_t end =
        std::min<std::uint64_t>(tokens[i].first + (std::uint64_t{1} << tokens[i].bits), Find::listed);
    for (std::uint64_t value = tokens[i].first; value < end; ++value)
      token_of[value] = static_cast<std::uint16_t>(i);
  }
  const auto on_device = queue.zeros<std::uint32_t>(contexts.count * tokens.size() + 1);
  queue.launch({.count = compute::divide_up(values.size(), Find::chunk),
                .scratch_bytes = 4 * on_device.size() + 4,
                .group_size = 256},
               Find{ValueColumn::of(values), column_of(contexts), static_cast<std::uint32_t>(contexts.count),
                    queue.upload(tokens), alphabet.has_escape, queue.upload(token_of), cells, on_device});
  std::vector<std::uint32_t> counts = queue.download(on_device);
  if (counts.back() > 0) throw InputError("a value is outside its alphabet, or a context outside its count");
  counts.pop_back();
  return counts;
}

template <class T>
void encode_blocks(Queue& queue, BitWriter& out, Span<const T> values, Span<const std::uint32_t> cells,
                   const Model& model, int block_bits) {
  const std::vector<Slots> slots = model.slots();
  const std::vector<Token>& tokens = model.alphabet().tokens;
  std::vector<std::int32_t> codes(slots.size());
  for (std::size_t begin = 0; begin < slots.size(); begin += tokens.size()) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const Slots own = slots[begin + i];
      codes[begin + i] = static_cast<std::int32_t>(own.first | (std::max<int>(own.count, 1) - 1) << 12 |
                                                   tokens[i].bits << 24);
    }
  }
  const BlockShape shape = shape_of(values.size(), block_bits, model, slots);
  const auto words = queue.allocate<std::uint16_t>(shape.blocks() * shape.capacity());
  const auto sizes = queue.allocate<std::uint32_t>(shape.blocks());
  queue.launch(
      {.count = shape.blocks(), .scratch_bytes = BlockShape::scratch_bytes, .group_size = BlockShape::lanes},
      EncodeBlocks{shape, ValueColumn::of(values), cells, queue.upload(codes), words, sizes});

  out.number(most_block_bits - block_bits);
  std::vector<std::uint64_t> starts = {0};
  for (const std::uint32_t size : queue.download(sizes))
    out.number(size), starts.push_back(starts.back() + size);
  const auto packed = queue.allocate<std::uint16_t>(starts.back());
  queue.launch(shape.blocks(), PackBlocks{shape.capacity(), words, queue.upload(starts), packed});
  const std::vector<std::uint16_t> stream = queue.download(packed);
  out.append({reinterpret_cast<const char*>(stream.data()), 2 * stream.size()});
}

template <class T>
void encode_column(Queue& queue, BitWriter& out, Span<const T> values, Contexts contexts,
                   const Config& config) {
  check(values.size(), contexts);
  if (config.block_bits < least_block_bits || config.block_bits > most_block_bits)
    throw InputError("block_bits must be from 6 to 24");
  if (values.empty()) return;
  // Few values cannot pay for many tables.
  const bool merges = config.trained == nullptr && contexts.count > 1 && values.size() < 16 * contexts.count;
  if (merges) contexts = {};
  Alphabet alphabet = choose_alphabet(queue, values, config);
  const auto cells = queue.allocate<std::uint32_t>(values.size());
  const std::vector<std::uint32_t> counts = find_cells(queue, values, contexts, alphabet, cells);
  out.number(config.trained != nullptr ? given : merges ? stored_without_contexts : stored);
  if (config.trained != nullptr) {
    const auto has_room = [](std::uint32_t count, Slots slots) { return count == 0 || slots.count > 0; };
    if (!std::ranges::equal(counts, config.trained->slots(), has_room))
      throw InputError("the trained model does not fit the column");
    return encode_blocks(queue, out, values, cells, *config.trained, config.block_bits);
  }
  const Model model(std::move(alphabet), config.table_bits, counts);
  model.write(out);
  encode_blocks(queue, out, values, cells, model, config.block_bits);
}

Meanings meanings_of(Queue& queue, compute::Constants& kept, const Alphabet& alphabet) {
  using Kind = Meanings::Kind;
  const std::vector<Token>& tokens = alphabet.tokens;
  if (const std::optional<int> precision = alphabet.logarithmic_precision())
    return {tokens.back().bits == 0 ? Kind::tokens_are_values : Kind::logarithmic, *precision};
  std::vector<std::int32_t> listed(2 * Alphabet::most_tokens);
  Kind kind = Kind::below_2_to_26;
  for (std::uint32_t i = 0; i < tokens.size(); ++i) {
    const auto [first, bits] = tokens[i];
    listed[i] = static_cast<std::int32_t>(first << 6 | bits);
    listed[Alphabet::most_tokens + i] = static_cast<std::int32_t>(first);
    if (first >> 26 != 0) kind = Kind::any;
  }
  return {.kind = kind, .listed = kept.add(queue, listed)};
}

ShortTable short_table_of(Queue& queue, compute::Constants& kept, const std::vector<Slots>& slots) {
  std::vector<std::int32_t> first_slots, entries;
  for (std::uint32_t token = 0; token < slots.size(); ++token) {
    const auto [first, count] = slots[token];
    if (count == 0) continue;
    first_slots.push_back(first);
    entries.push_back(static_cast<std::int32_t>((token | (count - 1U) << 20) - (first << 8)));
  }
  if (entries.size() > ShortTable::size) return {};
  first_slots.resize(ShortTable::size, 1 << Model::most_table_bits);
  entries.resize(ShortTable::size);
  return {kept.add(queue, first_slots), kept.add(queue, entries)};
}

template <class T>
void decode_blocks(Queue& queue, BitReader& in, Span<T> values, ContextColumn contexts, const Model& model) {
  const std::vector<Token>& tokens = model.alphabet().tokens;
  if constexpr (sizeof(T) < 4) {
    const auto may_overflow = [](Token token) {
      return token.bits > 8 * sizeof(T) || token.first > std::numeric_limits<T>::max();
    };
    if (std::ranges::any_of(tokens, may_overflow)) {
      const auto wide = queue.allocate<std::uint32_t>(values.size()),
                 overflowed = queue.zeros<std::uint32_t>(1);
      decode_blocks(queue, in, wide.view(), contexts, model);
      queue.launch(values.size(), NarrowValues<T>{wide, values, overflowed});
      if (queue.download(overflowed)[0] != 0) throw Damaged("its values are wider than expected");
      return;
    }
  }
  const std::vector<Slots> slots = model.slots();
  const BlockShape shape = shape_of(
      values.size(), most_block_bits - static_cast<int>(in.number(most_block_bits - least_block_bits)), model,
      slots);
  std::vector<std::uint64_t> starts = {0};
  for (std::size_t block = 0; block < shape.blocks(); ++block) {
    starts.push_back(starts.back() + in.number(shape.capacity()));
    if (starts.back() - starts[block] < 2 * shape.lanes_of(block)) throw Damaged("a block lacks its states");
  }
  const std::string_view stream = in.take(2 * starts.back());
  // A CPU reads the words where they are, if the last block's states make up the slack. They are two words a
  // lane, of which a stack that runs out takes one.
  Span<const StoredWord> words(reinterpret_cast<const StoredWord*>(stream.data()), starts.back());
  Buffer<StoredWord> copy;
  if (!queue.device().has_host_memory() || shape.lanes_of(shape.blocks() - 1) < BlockShape::slack) {
    copy = queue.allocate<StoredWord>(words.size() + BlockShape::slack);
    queue.upload(std::span(words.address(), words.size()), copy.view().slice(0, words.size()));
    words = copy.view();
  }

  const auto table = queue.allocate<std::int32_t>(model.contexts() << model.table_bits());
  const auto damaged = queue.zeros<std::uint32_t>(1);
  queue.launch(slots.size(), FillSlots{queue.upload(slots), static_cast<std::uint32_t>(tokens.size()),
                                       model.table_bits(), table});
  compute::Constants kept;
  queue.launch(
      {.count = shape.blocks(), .scratch_bytes = BlockShape::scratch_bytes, .group_size = BlockShape::lanes},
      DecodeBlocks<T>{shape, words, queue.upload(starts), contexts,
                      static_cast<std::int32_t>(model.contexts() - 1), table,
                      model.contexts() == 1 && queue.device().has_vector_kernels()
                          ? short_table_of(queue, kept, slots)
                          : ShortTable{},
                      meanings_of(queue, kept, model.alphabet()), values, damaged});
  if (queue.download(damaged)[0] != 0) throw Damaged("a block does not decode");
}

template <class T>
void decode_column(Queue& queue, BitReader& in, Span<T> values, const Contexts& contexts,
                   const Model* trained) {
  check(values.size(), contexts);
  if (values.empty()) return;
  const auto tables = in.number(given);
  if (tables == given && trained == nullptr) throw Damaged("it needs the model that it was coded with");
  const Model model = tables == given ? *trained : Model::read(in);
  if (model.contexts() != (tables == stored_without_contexts ? 1 : contexts.count))
    throw Damaged("it has another number of contexts");
  decode_blocks(queue, in, values, column_of(contexts), model);
}

}  // namespace

Model train(Queue& queue, Values values, const Contexts& contexts, const Config& config) {
  return std::visit(
      [&](auto column) {
        check(column.size(), contexts);
        Alphabet alphabet = choose_alphabet(queue, column, config);
        std::vector<std::uint32_t> counts =
            find_cells(queue, column, contexts, alphabet, queue.allocate<std::uint32_t>(column.size()));
        for (std::uint32_t& count : counts) count = std::max(count, 1U);
        return Model(std::move(alphabet), config.table_bits, counts);
      },
      values);
}

void encode(Queue& queue, BitWriter& out, Values values, const Contexts& contexts, const Config& config) {
  queue.converging(
      [&] { std::visit([&](auto column) { encode_column(queue, out, column, contexts, config); }, values); });
}

std::vector<std::string> encode(Queue& queue, std::span<const Column> columns) {
  std::vector<std::string> encoded(columns.size());
  queue.for_each(columns.size(), [&](Queue& own, std::size_t i) {
    BitWriter out;
    encode(own, out, columns[i].values, columns[i].contexts, columns[i].config);
    encoded[i] = out.take();
  });
  return encoded;
}

void decode(Queue& queue, BitReader& in, Destination values, const Contexts& contexts, const Model* trained) {
  queue.converging(
      [&] { std::visit([&](auto column) { decode_column(queue, in, column, contexts, trained); }, values); });
}

}  // namespace femto::entropy
