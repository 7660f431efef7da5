#pragma once

#include <map>
#include <memory>
#include <string>

#include "femto/generate/model/parameters.hpp"

namespace femto::generate::ufo {

/// Besides those of `Definition`, a model's files may hold these.
inline constexpr const char* restriction_file = "restriction";
inline constexpr const char* defaults_file = "defaults";
inline constexpr const char* own_names_mark = "own names";

/// `folder` is only for messages, and so are `paths`, which say where the cards among the files came from.
/// Throws `InputError` for a mistake that would affect every process.
std::shared_ptr<const Theory> theory_of(const std::string& folder, ModelFiles files,
                                        const std::map<std::string, std::string>& paths = {});

/// Looks for the model's folder as a path, beside the card, and on FEMTO_MODEL_PATH.
std::shared_ptr<const Theory> find_theory(const ModelRequest& request);

}  // namespace femto::generate::ufo
