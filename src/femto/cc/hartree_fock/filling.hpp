#pragma once

#include <string_view>

#include "femto/cc/hamiltonians/interaction.hpp"

namespace femto::cc {

/// The ways in which `count` protons or neutrons, the core's included, fill whole orbits: those `named`, as
/// `0s1 0p3`, or else the first in the usual order and, outside a core, in that of the one-body energies.
/// Throws `InputError` if there is none.
std::vector<std::vector<int>> closed_fillings(const Interaction& interaction, bool of_protons, int count,
                                              std::string_view named);

}  // namespace femto::cc
