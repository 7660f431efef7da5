#include "femto/core/version.hpp"

namespace femto {

std::string_view version() { return FEMTO_VERSION; }

}  // namespace femto
