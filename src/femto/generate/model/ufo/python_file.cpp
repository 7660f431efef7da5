#include "femto/generate/model/ufo/python_file.hpp"

#include <ranges>

#include <fmt/format.h>

namespace femto::generate::ufo {

PythonFile::Object::Object(const PythonFile& file, const Assignment& assignment)
    : variable(assignment.target),
      place(fmt::format("{}:{}: ", file.name_, assignment.line)),
      error(assignment.error),
      file_(&file) {
  if (!error.empty()) return;
  const Expression& callee = assignment.value.items[0];
  kind = callee.text;
  if (callee.kind == Expression::Kind::attribute) owner = callee.items[0].text;
  for (const Expression& argument : std::span(assignment.value.items).subspan(1)) {
    if (argument.kind == Expression::Kind::keyword) {
      values_.emplace_back(argument.text, argument.items.data());
    } else {
      error = fmt::format("each argument of {} needs its name", quote(kind));
    }
  }
}

const Expression* PythonFile::Object::find(std::string_view key) const {
  if (!error.empty()) throw InputError(error);
  for (const auto& [name, value] : values_ | std::views::reverse) {
    if (name == key) return value;
  }
  return nullptr;
}

const Expression& PythonFile::Object::at(std::string_view key) const {
  if (const Expression* value = find(key)) return *value;
  throw InputError(fmt::format("{} lacks {}", quote(variable), quote(key)));
}

std::span<const Expression> PythonFile::Object::list(std::string_view key) const {
  if (at(key).kind != Expression::Kind::list) throw InputError(fmt::format("{} must be a list", quote(key)));
  return at(key).items;
}

Formula PythonFile::Object::formula(std::string_view key) const {
  Formula result{.place = place};
  try {
    const Expression& value = at(key);
    result.place = fmt::format("{}:{}: ", file_->name_, value.line);
    const Expression& first = value.kind == Expression::Kind::sum ? value.items[0] : value;
    const bool is_text = first.kind == Expression::Kind::string || file_->texts_.contains(first.text);
    result.expression = is_text ? parse_expression(file_->text_of(value)) : value;
  } catch (const InputError& mistake) {
    result.error = mistake.what();
  }
  return result;
}

PythonFile::PythonFile(std::string name, std::string_view text)
    : name_(std::move(name)), assignments_(parse_assignments(name_, text)) {
  std::map<std::string_view, std::size_t> latest;
  for (const Assignment& assignment : assignments_) {
    if (!assignment.attribute.empty()) {
      if (latest.contains(assignment.target) && assignment.error.empty())
        objects_[latest[assignment.target]].values_.emplace_back(assignment.attribute, &assignment.value);
    } else if (!assignment.error.empty() || assignment.value.kind == Expression::Kind::call) {
      latest[assignment.target] = objects_.size();
      objects_.emplace_back(*this, assignment);
    } else {
      try {
        texts_.emplace(assignment.target, std::pair(assignment.line, text_of(assignment.value)));
      } catch (const InputError&) {
        continue;  // a variable of another type does no harm until something refers to it
      }
    }
  }
}

std::string PythonFile::text_of(const Expression& expression) const {
  constexpr std::size_t longest = 1 << 20;  // published ones reach 40 kB
  if (expression.kind == Expression::Kind::string) return expression.text;
  std::string text;
  if (expression.kind == Expression::Kind::sum) {
    for (const Expression& item : expression.items) {
      text += text_of(item);
      if (text.size() > longest) throw InputError("a text is too long: the limit is 1 MiB");
    }
    return text;
  }
  const auto [begin, end] = texts_.equal_range(expression.text);
  if (expression.kind != Expression::Kind::name || begin == end)
    throw InputError("expected a text in quotes");
  for (const auto& [variable, assigned] : std::ranges::subrange(begin, end)) {
    if (assigned.first <= expression.line) text = assigned.second;
  }
  return text;
}

const std::string& variable_in(const Expression& reference) {
  if (reference.kind != Expression::Kind::attribute && reference.kind != Expression::Kind::name)
    throw InputError("expected a variable of another file, such as P.u");
  return reference.text;
}

std::span<const Expression> items_of(const Expression& expression) {
  return expression.kind == Expression::Kind::list ? std::span(expression.items) : std::span(&expression, 1);
}

}  // namespace femto::generate::ufo
