// Takes its input as a .snt file and, if that is small, solves for the core and one more pair of each kind.

#include "femto/cc/solver.hpp"
#include "femto/io/text_file.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const cc::Solver solver(Device("cpu", {.threads = 1}), {.triples = true, .max_iterations = 20});
  fuzz::is_refused([&] {
    const cc::Interaction interaction = cc::parse_snt({"input", std::string(fuzz::text_of(data, size))});
    int states = 0, protons = 0;
    for (const cc::Orbit& orbit : interaction.elements.orbits()) {
      states += orbit.states();
      if (orbit.is_proton) protons = 2;
    }
    if (states > 24) return;
    try {
      solver.solve(interaction, {.z = interaction.core_protons + protons,
                                 .n = interaction.core_neutrons + 2,
                                 .radius = interaction.is_intrinsic()});
    } catch (const cc::NotConverged&) {
      return;
    }
  });
  return 0;
}
