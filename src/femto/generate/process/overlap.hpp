#pragma once

#include <span>

#include "femto/generate/process/subprocess.hpp"

namespace femto::generate {

/// Throws `InputError` if one of the subprocesses is a decay chain that another, without decays, includes:
/// as `t t~` includes `t t~, t > b w+`, and `e+ e-` includes `z, z > e+ e-`.
void refuse_included_chains(std::span<const Subprocess* const> subprocesses, const Model& model);

}  // namespace femto::generate
