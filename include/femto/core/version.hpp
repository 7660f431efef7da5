#pragma once

#include <string_view>

namespace femto {

std::string_view version();

}  // namespace femto
