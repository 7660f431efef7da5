#pragma once

#include "femto/generate/model/model.hpp"

namespace femto::generate::ufo {

/// Puts the particles' names in lower case, where that leaves them distinct. Unless `own_names`, the
/// particles of the Standard Model and the MSSM get the names that MadGraph has for them, and keep theirs as
/// well.
void settle_names(Model& model, bool own_names);

}  // namespace femto::generate::ufo
