#pragma once

#include <filesystem>
#include <optional>

#include "femto/cc/hamiltonians/interaction.hpp"

namespace femto::io {
class TextFile;
}

namespace femto::cc {

/// KSHELL's text format. A file that lacks the kinetic energy gets that of the oscillator with `hw`, or else
/// with the hbar omega in its name. Throws `InputError`, naming the line.
Interaction read_snt(const std::filesystem::path& file, std::optional<double> hw = {});
Interaction parse_snt(io::TextFile text, std::optional<double> hw = {});

/// NuclearToolkit.jl's .snt.bin, which has the fields of method 10. Throws `InputError`.
Interaction read_binary_snt(const std::filesystem::path& file, Progress& progress);

}  // namespace femto::cc
