#pragma once

#include "cli/command.hpp"

namespace femto::cli {

// Each is in the file of its name.
void add_amplitude(Command femto);
void add_cc(Command femto);
void add_clue(Command femto);
void add_contract(Command femto);
void add_devices(Command femto);
void add_hgcal(Command femto);
void add_pflow(Command femto);
void add_generate(Command femto);
void add_tpc(Command femto);
void add_widths(Command femto);

}  // namespace femto::cli
