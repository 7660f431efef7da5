#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "femto/generate/model/model.hpp"
#include "femto/generate/model/theory.hpp"

namespace femto::generate {

/// The Standard Model in unitary gauge, with one of MadGraph's restrictions of `sm`, a union of those such as
/// `ckm_no_b_mass`, or the one in a card. `for_loops` takes those of `loop_sm`. The W mass is derived.
std::shared_ptr<const Theory> standard_theory(const std::string& restriction = "",
                                              const std::filesystem::path& restriction_card = {},
                                              bool for_loops = false);

/// Its particles and vertices for these inputs.
Model standard_model(const Parameters& parameters);

}  // namespace femto::generate
