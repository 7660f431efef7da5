#include "femto/io/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/io/column_names.hpp"

namespace femto::io {

std::string describe(const Schema& schema) {
  std::string text;
  for (const Field& field : schema) {
    text += fmt::format("  {:<15} {}", field.need == Need::needed ? field.name : "[" + field.name + "]",
                        field.meaning);
    if (!field.unit.empty()) text += fmt::format(", in {}", field.unit);
    std::vector<std::string_view> others = split(field.other_names);
    std::erase_if(others, [&](std::string_view other) { return bare_name(other) == bare_name(field.name); });
    if (!others.empty()) text += fmt::format(" (also {})", fmt::join(others, ", "));
    text += '\n';
  }
  return text;
}

}  // namespace femto::io
