#include "cli/commands.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): only if reporting a failure fails too
int main(int argc, char** argv) {
  using namespace femto::cli;
  return Command::main(argc, argv, [](Command femto) {
    add_amplitude(femto);
    add_cc(femto);
    add_clue(femto);
    add_contract(femto);
    add_devices(femto);
    add_hgcal(femto);
    add_pflow(femto);
    add_generate(femto);
    add_widths(femto);
    add_tpc(femto);
  });
}
