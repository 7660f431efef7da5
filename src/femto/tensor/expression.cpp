#include "femto/tensor/expression.hpp"

#include <algorithm>
#include <cctype>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/tensor/input_names.hpp"

namespace femto::tensor {
namespace {

class ExpressionParser {
 public:
  ExpressionParser(std::string_view text, Expression& expression) : text_(text), expression_(expression) {}

  void parse() {
    if (trim(text_).empty()) throw InputError("the expression is empty");
    text_.find_first_of("(=") == std::string_view::npos ? parse_einsum() : parse_assignment();
  }

 private:
  struct Label {
    std::string_view name;
    std::size_t place;
  };
  using Labels = std::vector<Label>;

  void parse_einsum() {
    do add_input(letters());
    while (accept(","));
    if (!accept("->")) {
      expect_end("expected a letter, ',' or '->'");
      return imply_output();
    }
    const Labels output = letters();
    expect_end("expected a letter");
    set_output(output);
  }

  void parse_assignment() {
    const Labels output = named_tensor();
    expression_.accumulates = accept("+=");
    if (!expression_.accumulates && !accept("=")) fail(place_, "expected '=' or '+='");
    do add_input(named_tensor());
    while (accept("*") || std::isalpha(peek()) != 0);
    expect_end("expected '*' or the end; add terms one at a time, with '+='");
    set_output(output);
  }

  Labels letters() {
    Labels labels;
    while (true) {
      if (std::isalpha(peek()) != 0) {
        labels.push_back({text_.substr(place_, 1), place_});
        ++place_;
      } else if (accept("...")) {
        if (std::ranges::count(labels, "...", &Label::name) > 0) fail(place_ - 3, "a second '...'");
        labels.push_back({"...", place_ - 3});
      } else {
        return labels;
      }
    }
  }

  Labels named_tensor() {
    word("a tensor's name");
    Labels labels;
    if (!accept("(") || accept(")")) return labels;
    do labels.push_back(word("an index"));
    while (accept(","));
    if (!accept(")")) fail(place_, "expected ',' or ')'");
    return labels;
  }

  Label word(const char* what) {
    if (std::isalpha(peek()) == 0) fail(place_, std::string("expected ") + what);
    const std::size_t start = place_;
    while (std::isalnum(current()) != 0 || current() == '_' || current() == '\'') ++place_;
    return {text_.substr(start, place_ - start), start};
  }

  int number_of(const Label& label) const {
    if (label.name == "...") return Expression::ellipsis;
    const auto& names = expression_.index_names;
    return static_cast<int>(std::ranges::find(names, label.name) - names.begin());
  }
  bool is_known(int index) const { return index < std::ssize(expression_.index_names); }

  void add_input(const Labels& labels) {
    if (expression_.inputs.size() == Expression::max_inputs)
      fail(place_, fmt::format("more than {} inputs", Expression::max_inputs));
    Indices& indices = expression_.inputs.emplace_back();
    for (const Label& label : labels) {
      indices.push_back(number_of(label));
      if (!is_known(indices.back())) expression_.index_names.emplace_back(label.name);
      if (expression_.index_names.size() > Expression::max_indices)
        fail(label.place, fmt::format("more than {} indices", Expression::max_indices));
    }
  }

  void set_output(const Labels& labels) {
    for (const Label& label : labels) {
      const int index = number_of(label);
      if (!is_known(index)) fail(label.place, "the output's index " + quote(label.name) + " is in no input");
      if (std::ranges::count(expression_.output, index) > 0)
        fail(label.place, "the output has index " + quote(label.name) + " twice");
      expression_.output.push_back(index);
    }
  }

  // NumPy's rule: the indices that occur once, in alphabetical order, after those of any `...`.
  void imply_output() {
    Indices all;
    for (const Indices& input : expression_.inputs) all.insert(all.end(), input.begin(), input.end());
    Indices& output = expression_.output;
    std::ranges::copy_if(all, std::back_inserter(output), [&](int index) {
      return index != Expression::ellipsis && std::ranges::count(all, index) == 1;
    });
    std::ranges::sort(output, {}, [&](int index) { return expression_.index_names[index]; });
    if (std::ranges::count(all, Expression::ellipsis) > 0)
      output.insert(output.begin(), Expression::ellipsis);
  }

  unsigned char current() const { return place_ < text_.size() ? text_[place_] : 0; }
  unsigned char peek() {
    while (std::isspace(current()) != 0) ++place_;
    return current();
  }
  bool accept(std::string_view token) {
    peek();
    const bool found = text_.substr(place_).starts_with(token);
    if (found) place_ += token.size();
    return found;
  }
  void expect_end(const char* cause) {
    peek();
    if (place_ < text_.size()) fail(place_, cause);
  }

  [[noreturn]] void fail(std::size_t place, const std::string& cause) const {
    const std::size_t start = place > 80 ? place - 80 : 0;
    std::string shown(text_.substr(start, 160));
    std::ranges::replace_if(shown, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
    throw InputError(fmt::format("character {} of the expression: {}\n  {}\n  {:>{}}", place + 1, cause,
                                 shown, '^', place - start + 1));
  }

  std::string_view text_;
  std::size_t place_ = 0;
  Expression& expression_;
};

}  // namespace

Expression::Expression(std::string_view text) { ExpressionParser(text, *this).parse(); }

std::vector<std::string> input_names(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return {};
  std::vector<std::string> names;
  for (const std::string_view tensor : split(text.substr(equals + 1), ")")) {
    for (const std::string_view name : split(tensor.substr(0, tensor.find('(')), "* \t\r\n"))
      names.emplace_back(name);
  }
  return names;
}

Expression Expression::expanded(std::span<const Layout> layouts) const {
  Expression result = *this;
  const auto covered = [&](std::size_t i) {
    return std::max<std::ptrdiff_t>(0, std::ssize(layouts[i].extents) + 1 - std::ssize(inputs[i]));
  };
  const auto has_ellipsis = [](const Indices& indices) { return std::ranges::count(indices, ellipsis) > 0; };
  const std::size_t count = std::min(inputs.size(), layouts.size());
  std::ptrdiff_t most = 0;
  for (std::size_t i = 0; i < count; ++i) most = std::max(most, has_ellipsis(inputs[i]) ? covered(i) : 0);
  if (most > 0 && !has_ellipsis(output))
    throw InputError("the inputs have '...', so the output needs it too");
  for (std::ptrdiff_t i = 0; i < most; ++i) result.index_names.push_back(fmt::format("...{}", i + 1));
  if (result.index_names.size() > max_indices)
    throw InputError(fmt::format("more than {} indices", max_indices));

  const auto spell_out = [&](Indices& indices, std::ptrdiff_t length) {
    auto place = std::ranges::find(indices, ellipsis);
    if (place == indices.end()) return;
    place = indices.erase(place);
    for (int i = 1; i <= length; ++i)
      place = indices.insert(place, static_cast<int>(result.index_names.size()) - i);
  };
  for (std::size_t i = 0; i < count; ++i) spell_out(result.inputs[i], covered(i));
  spell_out(result.output, most);
  return result;
}

Extents Expression::extents(std::span<const Layout> layouts) const {
  if (layouts.size() != inputs.size() && layouts.size() != inputs.size() + 1)
    throw InputError(fmt::format("the expression has {} inputs, not {}", inputs.size(), layouts.size()));
  const auto operand = [&](std::size_t i) {
    return i < inputs.size() ? fmt::format("input {}", i + 1) : "the output";
  };
  Extents found(index_names.size(), -1);
  std::vector<std::size_t> source(found.size());
  for (std::size_t i = 0; i < layouts.size(); ++i) {
    const Indices& indices = i < inputs.size() ? inputs[i] : output;
    layouts[i].size();
    if (indices.size() != layouts[i].rank()) {
      throw InputError(fmt::format("{} has rank {}, but {} indices in the expression", operand(i),
                                   layouts[i].rank(), indices.size()));
    }
    if (indices.size() > max_rank)
      throw InputError(fmt::format("{} has a rank above {}", operand(i), max_rank));
    for (std::size_t axis = 0; axis < indices.size(); ++axis) {
      const std::size_t index = indices[axis];
      const std::int64_t extent = layouts[i].extents[axis];
      if (found.at(index) >= 0 && found[index] != extent) {
        throw InputError(fmt::format("index {} has extent {} in {}, but {} in {}", quote(index_names[index]),
                                     found[index], operand(source[index]), extent, operand(i)));
      }
      found[index] = extent;
      source[index] = i;
    }
  }
  return found;
}

Extents Expression::output_extents(std::span<const Layout> input_layouts) const {
  const Expression plain = expanded(input_layouts);
  return select(plain.extents(input_layouts), plain.output);
}

Extents select(const Extents& extents, const Indices& indices) {
  Extents chosen;
  for (const int index : indices) chosen.push_back(extents.at(index));
  return chosen;
}

}  // namespace femto::tensor
