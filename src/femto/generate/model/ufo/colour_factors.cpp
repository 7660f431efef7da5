#include "femto/generate/model/ufo/colour_factors.hpp"

#include <algorithm>
#include <map>
#include <numbers>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/model/ufo/numbers.hpp"

namespace femto::generate::ufo {
namespace {

using enum Colour;

struct Symbol {
  std::string name;
  std::vector<int> indices;
};

// The colour that enters at each index. An outgoing triplet is an incoming antitriplet.
std::vector<Colour> colours_of(const std::string& name) {
  if (name == "T") return {octet, antitriplet, triplet};
  if (name == "T6") return {octet, antisextet, sextet};
  if (name == "f" || name == "d") return {octet, octet, octet};
  if (name == "Epsilon") return {antitriplet, antitriplet, antitriplet};
  if (name == "EpsilonBar") return {triplet, triplet, triplet};
  if (name == "K6") return {antisextet, triplet, triplet};
  if (name == "K6Bar") return {sextet, antitriplet, antitriplet};
  throw InputError("femto does not know the colour structure " + quote(name));
}

// With t = sqrt(2) T: f = -i (Tr t_a t_b t_c - Tr t_c t_b t_a)/sqrt(2), less its -i, and d likewise. A
// sextet's index is a symmetric pair, so K6 only symmetrises, and T6 is T on each of the two in turn.
ColourTensor tensor_of(const std::string& name, const std::vector<int>& labels, Colour first_colour) {
  constexpr double root_half = 1 / std::numbers::sqrt2;
  const int a = labels[0], b = labels[1], c = labels[2];
  if (name == "T") return {{chain_of({b, a, c}), root_half}};
  if (name == "f" || name == "d")
    return simplified({{chain_of({a, b, c, a}), root_half},
                       {chain_of({c, b, a, c}), name == "f" ? -root_half : root_half}});
  ColourTensor terms;
  if (name == "T6") {
    for (const auto& [from, other_from] : {std::pair{b, Flow::twin(b)}, {Flow::twin(b), b}}) {
      for (const auto& [to, other_to] : {std::pair{c, Flow::twin(c)}, {Flow::twin(c), c}})
        terms.emplace_back(chain_of({from, a, to}) | chain_of({other_from, other_to}), root_half / 2);
    }
  } else if (is_sextet(first_colour)) {
    const auto line = [&](int own, int other) {
      return first_colour == sextet ? chain_of({other, own}) : chain_of({own, other});
    };
    terms = {{line(a, b) | line(Flow::twin(a), c), 0.5}, {line(a, c) | line(Flow::twin(a), b), 0.5}};
  } else {
    Flow flow;
    for (const int label : labels)
      flow = flow | (first_colour == triplet ? chain_of({Flow::junction(0), label})
                                             : chain_of({label, Flow::junction(0)}));
    terms = {{flow, ((a > b) != (b > c)) != (a > c) ? -1 : 1}};
  }
  return simplified(terms);
}

class ColourReader {
 public:
  ColourReader(ColourFactor& result, std::span<const ColourFactor::Leg> legs)
      : result_(result), legs_(legs) {}

  void read(const Expression& whole) {
    std::vector<Symbol> symbols;
    for (const Expression& factor :
         whole.kind == Expression::Kind::product ? std::span(whole.items) : std::span(&whole, 1)) {
      if (factor.kind != Expression::Kind::call) {
        result_.phase *= number_in(factor);
        continue;
      }
      Symbol& symbol = symbols.emplace_back(Symbol{factor.items[0].text});
      for (const Expression& index : std::span(factor.items).subspan(1))
        symbol.indices.push_back(whole_number_in(index));
      if (symbol.indices.size() != (symbol.name == "Identity" ? 2 : colours_of(symbol.name).size()))
        throw InputError(quote(symbol.name) + " has the wrong number of indices");
    }
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      const auto [least, most] = std::ranges::minmax(symbols[i].indices);
      if (symbols[i].name != "Identity" || least >= 0) continue;
      // An identity with a summed index only renames it.
      symbols.erase(symbols.begin() + static_cast<std::ptrdiff_t>(i--));
      for (Symbol& other : symbols) std::ranges::replace(other.indices, least, most);
    }
    for (const Symbol& symbol : symbols) symbol.name == "Identity" ? add_identity(symbol) : add(symbol);
    for (std::size_t leg = 0; leg < legs_.size(); ++leg) {
      if (has_leg(used_, static_cast<int>(leg)) == (legs_[leg].colour == singlet)) mismatch();
    }
    if (!waiting_.empty()) mismatch();
  }

 private:
  [[noreturn]] static void mismatch() {
    throw InputError("a colour structure does not fit the colours of the particles");
  }

  const ColourFactor::Leg& take_leg(int index) {
    if (index < 1 || index > std::ssize(legs_) || has_leg(used_, index - 1)) mismatch();
    const ColourFactor::Leg& leg = legs_[index - 1];
    if (leg.colour != singlet) used_ |= single_leg(index - 1);
    if (is_sextet(leg.colour) && leg.slot >= Flow::sextet_slots)
      throw InputError(fmt::format("a vertex with a sextet may have at most {} legs", Flow::sextet_slots));
    return leg;
  }

  void add_identity(const Symbol& symbol) {
    const ColourFactor::Leg &first = take_leg(symbol.indices[0]), &second = take_leg(symbol.indices[1]);
    if (second.colour != conjugate(first.colour)) mismatch();
    result_.tensor = product(result_.tensor,
                             colour_identity(Flow::slot(first.slot), Flow::slot(second.slot), first.colour));
  }

  // A summed index takes the labels of external particles, which a vertex has no other use for.
  void add(const Symbol& symbol) {
    const std::vector<Colour> colours = colours_of(symbol.name);
    std::vector<int> labels;
    std::vector<std::pair<int, int>> summed;
    for (std::size_t i = 0; i < colours.size(); ++i) {
      if (symbol.indices[i] >= 0) {
        const ColourFactor::Leg& leg = take_leg(symbol.indices[i]);
        if (leg.colour != colours[i]) mismatch();
        labels.push_back(Flow::slot(leg.slot));
        continue;
      }
      if (taken_ == first_legs(max_legs)) throw InputError("a colour structure has too many summed indices");
      labels.push_back(lowest_leg(~taken_));
      taken_ |= single_leg(labels.back());
      const auto [earlier, is_first] = waiting_.try_emplace(symbol.indices[i], labels.back(), colours[i]);
      if (is_first) continue;
      if (earlier->second.second != conjugate(colours[i])) mismatch();
      summed.emplace_back(earlier->second.first, labels.back());
      waiting_.erase(earlier);
    }
    if (symbol.name == "f") result_.phase *= std::complex(0.0, -1.0);
    result_.tensor = product(result_.tensor, tensor_of(symbol.name, labels, colours[0]));
    for (const auto& [first, second] : summed) {
      result_.tensor = sum_over(result_.tensor, first, second);
      taken_ ^= single_leg(first) | single_leg(second);
    }
    if (result_.tensor.size() > 10000) throw InputError("a colour structure has too many terms");
  }

  ColourFactor& result_;
  std::span<const ColourFactor::Leg> legs_;
  LegSet used_ = 0, taken_ = 0;                    // legs, and labels for summed indices
  std::map<int, std::pair<int, Colour>> waiting_;  // the label and colour of a summed index's first use
};

}  // namespace

ColourFactor::ColourFactor(std::string_view text, std::span<const Leg> legs) {
  ColourReader(*this, legs).read(parse_expression(text));
}

}  // namespace femto::generate::ufo
