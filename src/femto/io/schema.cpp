#include "femto/io/schema.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"

namespace femto::io {

std::string describe(const Schema& schema) {
  std::string text;
  for (const Field& field : schema) {
    text += fmt::format("  {:<15} {}", field.need == Need::needed ? field.name : "[" + field.name + "]",
                        field.meaning);
    if (!field.unit.empty()) text += fmt::format(", in {}", field.unit);
    if (!field.other_names.empty())
      text += fmt::format(" (also {})", fmt::join(split(field.other_names), ", "));
    text += '\n';
  }
  return text;
}

}  // namespace femto::io
