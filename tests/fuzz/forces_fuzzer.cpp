// Takes its first line as the name of a nuclear force's file, and the rest as its bytes. If the basis is
// small, it solves Hartree-Fock and MBPT2 for two neutrons.

#include "femto/cc/solver.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const cc::Solver solver(Device("cpu", {.threads = 1}), {.method = cc::Method::mbpt2});
  const std::string_view input = fuzz::text_of(data, size), name = input.substr(0, input.find('\n'));
  if (name.size() >= std::min<std::size_t>(size, 200) ||
      name.find_first_of(std::string_view("/\0", 2)) != std::string_view::npos)
    return 0;
  const std::filesystem::path file = fuzz::save("_" + std::string(name), input.substr(name.size() + 1));
  fuzz::is_refused([&] {
    const bool has_three =
        cc::ForceName(file).layout.value_or(cc::ForceLayout::me2j) != cc::ForceLayout::me2j;
    const cc::Interaction interaction = cc::read_interaction({.two_body = has_three ? "minnesota" : file,
                                                              .three_body = has_three ? file : "",
                                                              .emax = 1,
                                                              .hw = 20});
    try {
      if (interaction.elements.orbits().size() < 10) solver.solve(interaction, {.n = 2});
    } catch (const cc::NotConverged&) {
      return;
    }
  });
  return 0;
}
