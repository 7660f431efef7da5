// Takes its input as an FCIDUMP file and, if that is small, solves it.

#include "femto/cc/solver.hpp"
#include "femto/io/text_file.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const cc::Solver solver(Device("cpu", {.threads = 1}), {.triples = true, .max_iterations = 20});
  fuzz::is_refused([&] {
    const cc::Hamiltonian hamiltonian = cc::parse_fcidump({"input", std::string(fuzz::text_of(data, size))});
    try {
      if (hamiltonian.basis.states.size() <= 12) solver.solve(hamiltonian);
    } catch (const cc::NotConverged&) {
      return;
    }
  });
  return 0;
}
