#include "femto/entropy/kernels/rans.hpp"

#include "femto/compute/word_stack.hpp"

namespace femto::entropy {
namespace {

using compute::BitRows;
using compute::Bits;
using compute::WordStack;
using Wanted = compute::Mask<std::int32_t>;

constexpr std::size_t lanes = BlockShape::lanes;
constexpr std::int32_t least_state = 1 << 15;  // and below 2^31, so that signed comparisons serve
static_assert(lanes == compute::stack_lanes && BlockShape::slack == compute::stack_slack);

FEMTO_INLINE Bits low_bits(Bits value, Bits count) { return value & ((Bits(1) << count) - 1); }

/// A token's uncoded bits go 15 at a time, the lowest in round 0.
FEMTO_INLINE Bits bits_in_round(Bits bits, int round) {
  return min(max(bits - BlockShape::bits_per_round * round, 0), BlockShape::bits_per_round);
}

FEMTO_INLINE Bits context_of(const ContextColumn& contexts, BitRows rows, std::size_t first) {
  return contexts.wide.empty() ? load_bits(rows, contexts.narrow, first)
                               : load_bits(rows, contexts.wide, first);
}

/// Each lane's state, and what it keeps of its value between phases. It lies outside the coders, and they
/// copy their arguments, so that all else can stay in registers.
struct LaneMemory {
  compute::LaneValues state, value, detail;

  FEMTO_INLINE explicit LaneMemory(compute::Group& group) : state(group), value(group), detail(group) {}
};

template <class T>
class BlockEncoder {
 public:
  FEMTO_INLINE BlockEncoder(const EncodeBlocks& job, Span<const T> values, compute::Group& group,
                            LaneMemory& memory)
      : job_(job),
        values_(values),
        memory_(memory),
        stack_(group, job.words.slice(group.index() * job.shape.capacity(), job.shape.capacity()), 0) {}

  FEMTO_INLINE Span<std::int32_t> states() { return memory_.state(); }
  FEMTO_INLINE std::size_t top() const { return stack_.top(); }

  FEMTO_INLINE void step(std::size_t first, std::size_t count) {
    const auto code = [&](BitRows rows) { return look_up(job_.codes, load_bits(rows, job_.cells, first)); };
    const int rounds = job_.shape.rounds;
    for (int round = rounds; round-- > 0;) {
      const auto bits = [&](BitRows rows) { return bits_in_round(rows.load(memory_.detail()) >> 24, round); };
      push(
          count,
          [&](BitRows rows) {
            if (round + 1 == rounds) rows.store(memory_.detail(), code(rows));
            return (rows.load(memory_.state()) >> (31 - bits(rows))) > 0;
          },
          [&](BitRows rows, Bits state) {
            return state << bits(rows) |
                   low_bits(load_bits(rows, values_, first) >> BlockShape::bits_per_round * round,
                            bits(rows));
          });
    }
    // The new state is below 2^31 only if x < f 2^31/M. Otherwise a word is shed first.
    const int table_bits = job_.shape.table_bits;
    const auto slots = [&](BitRows rows) { return (rows.load(memory_.detail()) >> 12 & 0xfff) + 1; };
    push(
        count,
        [&](BitRows rows) {
          if (rounds == 0) rows.store(memory_.detail(), code(rows));
          return (rows.load(memory_.state()) >> (31 - table_bits)) >= slots(rows);
        },
        [&](BitRows rows, Bits state) {
          // The quotient is below 2^23, so floats miss it by less than two, and never from above once
          // lowered.
          const Bits size = slots(rows);
          Bits quotient = max(to_index(to_real(state) / to_real(size)) - 2, 0),
               rest = state - quotient * size;
          const Bits more = to_index((to_real(rest) + 0.5F) / to_real(size));
          return ((quotient + more) << table_bits) + (rest - more * size) +
                 (rows.load(memory_.detail()) & 0xfff);
        });
  }

 private:
  /// Lanes whose state `is_full` shed a word; then `grow` gives each its new state.
  template <class IsFull, class Grow>
  FEMTO_INLINE void push(std::size_t count, IsFull is_full, Grow grow) {
    stack_.push(count, is_full, [&](BitRows rows, Wanted sheds) {
      const Bits state = rows.load(memory_.state());
      rows.store(memory_.state(), grow(rows, select(sheds, state >> 16, state)));
      return state & 0xffff;
    });
  }

  const EncodeBlocks job_;
  Span<const T> values_;
  LaneMemory& memory_;
  WordStack<std::uint16_t> stack_;
};

template <class T>
__attribute__((flatten)) FEMTO_DEVICE void encode_block(const EncodeBlocks& job, Span<const T> values,
                                                        compute::Group group) {
  const BlockShape& shape = job.shape;
  const std::size_t block = group.index(), first = block * shape.block_size, size = shape.size_of(block);
  LaneMemory memory(group);
  BlockEncoder<T> encoder(job, values, group, memory);
  group.for_each(lanes, [&](std::size_t lane) { encoder.states()[lane] = least_state; });
  if (size % lanes != 0) encoder.step(first + size - size % lanes, size % lanes);
  for (std::size_t step = size / lanes; step-- > 0;) encoder.step(first + step * lanes, lanes);

  const std::size_t top = encoder.top(), used = shape.lanes_of(block);
  group.for_each(2 * used, [&](std::size_t i) {
    job.words[block * shape.capacity() + top + i] =
        static_cast<std::uint16_t>(encoder.states()[i / 2] >> 16 * (i % 2));
  });
  group.once([&] { job.sizes[block] = static_cast<std::uint32_t>(top + 2 * used); });
}

template <class T>
class BlockDecoder {
 public:
  FEMTO_INLINE BlockDecoder(const DecodeBlocks<T>& job, compute::Group& group, LaneMemory& memory,
                            std::size_t top)
      : job_(job), memory_(memory), stack_(group, job.words, top), group_(group) {}

  FEMTO_INLINE Span<std::int32_t> states() { return memory_.state(); }
  FEMTO_INLINE bool ends_at(std::size_t bottom) const { return stack_.top() == bottom && !stack_.ran_out(); }

  /// Decodes the block. Whole steps have a loop for each kind of meanings, free of branches on it.
  FEMTO_INLINE void decode(std::size_t first, std::size_t size) {
    const std::size_t end = first + size - size % lanes;
    if (job_.meanings.kind == Kind::tokens_are_values) {
      steps<Kind::tokens_are_values>(first + steps_by_search(first, size), end);
    } else if (job_.meanings.kind == Kind::logarithmic) {
      steps<Kind::logarithmic>(first, end);
    } else if (job_.meanings.kind == Kind::below_2_to_26) {
      steps<Kind::below_2_to_26>(first, end);
    } else {
      steps<Kind::any>(first, end);
    }
    if (size % lanes != 0)
      look_up_entries(end, size % lanes), take_values(job_.meanings.kind, end, size % lanes);
  }

 private:
  using Kind = Meanings::Kind;
  struct Meaning {
    Bits first, bits;
  };

  template <Kind kind>
  FEMTO_INLINE void steps(std::size_t first, std::size_t end) {
    for (; first < end; first += lanes) look_up_entries(first, lanes), take_values(kind, first, lanes);
  }

  /// Takes the whole steps without gathers, where that is faster. Returns how many values it decoded.
  template <class Search = compute::RangeSearch>
  FEMTO_INLINE std::size_t steps_by_search(std::size_t first, std::size_t size) {
    std::size_t done = 0;
    if constexpr (Search::available) {
      static_assert(ShortTable::size == Search::ranges);
      if (job_.short_table.entries.empty() || !Search::beats_gathers(size)) return 0;
      const Search search(job_.short_table.first_slots, job_.short_table.entries);
      for (; done + lanes <= size; done += lanes)
        search_entries(search), take_values(Kind::tokens_are_values, first + done, lanes);
    }
    return done;
  }

  FEMTO_INLINE void look_up_entries(std::size_t first, std::size_t count) {
    const auto look_up_all = [&](auto index_of) {
      group_.for_vectors<float>(count, [&](BitRows all) {
        // The last lanes pop first, so their look-ups can begin while the others still wait for their words.
        const BitRows rows =
            count == lanes ? all.moved_to(lanes - all.count() - all.first()) : all.up_to(count);
        rows.store(memory_.detail(), look_up(job_.table, index_of(rows)));
      });
    };
    if (job_.last_context == 0) return look_up_all([&](BitRows rows) { return slot_of(rows); });
    look_up_all([&](BitRows rows) {
      return slot_of(rows) | min(context_of(job_.contexts, rows, first) & 0xffff, job_.last_context)
                                 << job_.shape.table_bits;
    });
  }

  template <class Search>
  FEMTO_INLINE void search_entries(const Search& search) {
    group_.for_vectors<float>(lanes / 2, [&](BitRows rows) {
      const BitRows upper = rows.moved_to(lanes - 2 * rows.first() - rows.count()),
                    lower = rows.moved_to(upper.first() - rows.count());
      const auto [of_lower, of_upper] = search.find(slot_of(lower), slot_of(upper));
      upper.store(memory_.detail(), of_upper + (slot_of(upper) << 8));
      lower.store(memory_.detail(), of_lower + (slot_of(lower) << 8));
    });
  }

  FEMTO_INLINE void take_values(Kind kind, std::size_t first, std::size_t count) {
    const int table_bits = job_.shape.table_bits,
              rounds = kind == Kind::tokens_are_values ? 0 : job_.shape.rounds;
    pop(count, [&](BitRows rows, Bits state) {
      const Bits entry = rows.load(memory_.detail()), token = entry & 0xff;
      if (kind == Kind::tokens_are_values) {
        store_bits(rows, job_.values, first, sizeof(T) == 1 ? entry : token);
      } else {
        const auto [value, bits] = meaning_of(kind, token);
        keep(rows, first, value, rounds == 0);
        rows.store(memory_.detail(), bits);
      }
      return ((entry >> 20) + 1) * (state >> table_bits) + (entry >> 8 & 0xfff);
    });
    for (int round = 0; round < rounds; ++round) {
      pop(count, [&](BitRows rows, Bits state) {
        const Bits bits = bits_in_round(rows.load(memory_.detail()), round);
        keep(rows, first,
             rows.load(memory_.value()) | low_bits(state, bits) << BlockShape::bits_per_round * round,
             round + 1 == rounds);
        return state >> bits;
      });
    }
  }

  FEMTO_INLINE Bits slot_of(BitRows rows) {
    return rows.load(memory_.state()) & ((1 << job_.shape.table_bits) - 1);
  }

  FEMTO_INLINE Meaning meaning_of(Kind kind, Bits token) const {
    const Meanings& meanings = job_.meanings;
    if (kind == Kind::logarithmic) {
      const Bits bits = max((token >> meanings.precision) - 1, 0);
      return {(token - (bits << meanings.precision)) << bits, bits};
    }
    const Bits both = look_up(meanings.listed, token);
    return {kind == Kind::any ? look_up(meanings.listed, token + 256) : both >> 6, both & 63};
  }

  FEMTO_INLINE void keep(BitRows rows, std::size_t first, Bits value, bool is_whole) {
    is_whole ? store_bits(rows, job_.values, first, value) : rows.store(memory_.value(), value);
  }

  /// `shrink` gives each lane its new state; those that have run low then take a word.
  template <class Shrink>
  FEMTO_INLINE void pop(std::size_t count, Shrink shrink) {
    stack_.pop(
        count,
        [&](BitRows rows) {
          const Bits state = shrink(rows, rows.load(memory_.state()));
          rows.store(memory_.state(), state);
          return state < least_state;
        },
        [&](BitRows rows, Wanted is_low, Bits word) {
          const Bits state = rows.load(memory_.state());
          rows.store(memory_.state(), select(is_low, state << 16 | word, state));
        });
  }

  const DecodeBlocks<T> job_;
  LaneMemory& memory_;
  WordStack<const StoredWord> stack_;
  compute::Group& group_;
};

}  // namespace

template <class T>
FEMTO_DEVICE void TakeSample<T>::operator()(compute::Item i) const {
  // Off the even steps, which could fall in with a pattern of the values.
  sample[i.index] = values[i.index * step + (i.index * 0x9e3779b97f4a7c15 >> 32) % step];
}

FEMTO_DEVICE void FindCells::operator()(compute::Group group) const {
  const Span<std::uint32_t> own = group.scratch<std::uint32_t>(counts.size());
  const auto size = static_cast<std::uint32_t>(tokens.size()), ordered = size - (has_escape ? 1 : 0);
  const auto search = [&](std::uint32_t value) -> std::uint32_t {
    std::uint32_t token = 0;
    for (std::uint32_t step = 128; step > 0; step /= 2)
      token += token + step < ordered && tokens[token + step].first <= value ? step : 0;
    if (std::uint64_t{value ^ tokens[token].first} >> tokens[token].bits == 0) return token;
    return has_escape ? ordered : no_token;
  };
  const std::size_t first = group.index() * chunk;
  group.for_each(own.size(), [&](std::size_t cell) { own[cell] = 0; });
  values.visit([&](auto column) {
    const std::size_t count = column.size() - first < chunk ? column.size() - first : chunk;
    group.for_each(count, [&, column, job = *this](std::size_t i) {
      const std::uint32_t value = column[first + i],
                          context = !job.contexts.narrow.empty() ? job.contexts.narrow[first + i]
                                    : !job.contexts.wide.empty() ? job.contexts.wide[first + i]
                                                                 : 0;
      const std::uint32_t token = value < listed ? job.token_of[value] : search(value);
      const std::uint32_t cell = token != no_token && context < job.context_count ? context * size + token
                                                                                  : job.context_count * size;
      job.cells[first + i] = cell;
      compute::Group::add(own[cell], 1);
    });
  });
  group.for_each(own.size(), [&](std::size_t cell) {
    if (own[cell] > 0) compute::atomic_add(counts[cell], own[cell]);
  });
}
FEMTO_KERNEL(FindCells);

FEMTO_DEVICE void EncodeBlocks::operator()(compute::Group group) const {
  values.visit([&](auto column) { encode_block(*this, column, group); });
}
FEMTO_KERNEL(EncodeBlocks);

FEMTO_DEVICE void PackBlocks::operator()(compute::Group group) const {
  const Span<std::uint16_t> to =
      packed.slice(starts[group.index()], starts[group.index() + 1] - starts[group.index()]);
  const Span<const std::uint16_t> from = words.slice(group.index() * capacity, to.size());
  group.for_each(to.size(), [&](std::size_t i) { to[i] = from[i]; });
}
FEMTO_KERNEL(PackBlocks);

FEMTO_DEVICE void FillSlots::operator()(compute::Item cell) const {
  const auto index = static_cast<std::uint32_t>(cell.index);
  const std::uint32_t count = slots[index].count;
  if (count == 0) return;
  const std::uint32_t entry = index % tokens | (count - 1) << 20;
  const Span<std::int32_t> own = table.slice((index / tokens << table_bits) + slots[index].first, count);
  for (std::uint32_t place = 0; place < count; ++place)
    own[place] = static_cast<std::int32_t>(entry | place << 8);
}
FEMTO_KERNEL(FillSlots);

template <class T>
__attribute__((flatten)) FEMTO_DEVICE void DecodeBlocks<T>::operator()(compute::Group group) const {
  const std::size_t block = group.index(), first = block * shape.block_size, size = shape.size_of(block);
  const std::size_t used = shape.lanes_of(block), bottom = starts[block], top = starts[block + 1] - 2 * used;
  LaneMemory memory(group);
  BlockDecoder<T> decoder(*this, group, memory, top);
  group.for_each(used, [&](std::size_t lane) {
    decoder.states()[lane] = words[top + 2 * lane].value() | (words[top + 2 * lane + 1].value() & 0x7fff)
                                                                 << 16;
  });
  decoder.decode(first, size);
  group.for_each(used, [&](std::size_t lane) {
    if (decoder.states()[lane] != least_state || !decoder.ends_at(bottom))
      compute::atomic_store(damaged[0], 1);
  });
}

template <class T>
FEMTO_DEVICE void NarrowValues<T>::operator()(compute::Item i) const {
  values[i.index] = static_cast<T>(wide[i.index]);
  if (values[i.index] != wide[i.index]) compute::atomic_store(overflowed[0], 1);
}
FEMTO_KERNEL(NarrowValues<std::uint8_t>);
FEMTO_KERNEL(NarrowValues<std::uint16_t>);

#define FEMTO_KERNELS_FOR(T)   \
  FEMTO_KERNEL(TakeSample<T>); \
  FEMTO_KERNEL(DecodeBlocks<T>)
FEMTO_KERNELS_FOR(std::uint8_t);
FEMTO_KERNELS_FOR(std::uint16_t);
FEMTO_KERNELS_FOR(std::uint32_t);

}  // namespace femto::entropy
