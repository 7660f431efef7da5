#include "ptx/machine/opcode.hpp"

#include <algorithm>

namespace femto::ptx {
namespace {

bool is_type(std::string_view part) {
  return part == "pred" ||
         (part.size() > 1 && std::string_view("bsuf").find(part[0]) != std::string_view::npos &&
          part.find_first_not_of("0123456789", 1) == std::string_view::npos);
}

bool is_space(std::string_view part) {
  return part == "global" || part == "const" || part == "shared" || part == "local" || part == "param";
}

}  // namespace

Opcode::Opcode(std::string_view text) {
  while (!text.empty()) {
    const std::string_view part = text.substr(0, text.find('.'));
    text.remove_prefix(std::min(part.size() + 1, text.size()));
    if (is_type(part)) {
      (type.empty() ? type : source_type) = part;
    } else if (is_space(part)) {
      space = part;
    } else if (part == "v2" || part == "v4") {
      width = part[1] - '0';
    } else if (part != "uni" && part != "nc") {  // these two are only hints
      name.append(name.empty() ? "" : ".").append(part);
    }
  }
}

}  // namespace femto::ptx
