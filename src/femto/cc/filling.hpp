#pragma once

#include <string_view>

#include "femto/cc/snt_file.hpp"

namespace femto::cc {

/// The orbits that `count` protons or neutrons fill, the core's included: those `named`, as `0s1 0p3`, or
/// else the lowest. Throws `InputError` unless they fill whole orbits.
std::vector<int> filled_orbits(const Interaction& interaction, bool of_protons, int count,
                               std::string_view named);

}  // namespace femto::cc
