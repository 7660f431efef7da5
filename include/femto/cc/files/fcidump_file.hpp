#pragma once

#include <filesystem>

#include "femto/cc/hamiltonians/molecule.hpp"
#include "femto/core/progress.hpp"

namespace femto::io {
class TextFile;
}

namespace femto::cc {

/// A closed-shell molecule's Hamiltonian, in hartree, with its occupied orbitals moved to the front. Throws
/// `InputError`, naming the line.
Molecule read_fcidump(const std::filesystem::path& file, Progress& progress = Progress::silent());
Molecule parse_fcidump(io::TextFile text, Progress& progress = Progress::silent());

}  // namespace femto::cc
