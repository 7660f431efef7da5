#pragma once

#include "ptx/machine/module.hpp"
#include "ptx/machine/thread.hpp"

namespace femto::ptx {

/// Turns a kernel's PTX into instructions, and puts the tables that it reads into `memory`. The module must
/// outlive the result. Throws `Fault` at anything unknown, even where no thread would reach it.
Kernel assemble(const Module& module, std::string_view name, Memory& memory);

}  // namespace femto::ptx
