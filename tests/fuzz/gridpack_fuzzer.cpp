// Takes its input as a gridpack, which is also read without its compression.

#include "femto/generate/sampling/gridpack.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const Device device("cpu", {.threads = 1});
  // Other settings could rightly take minutes to set up, so the grids are tried on those of the seed.
  static generate::Integration integration(
      device,
      generate::Problem(generate::RunSetup({.processes = {"e+ e- > mu+ mu-"}}, device, Progress::silent()),
                        {}, device, Progress::silent()),
      Progress::silent());
  StageTimes times;
  fuzz::is_refused([&] {
    generate::Gridpack::read(fuzz::save("pack", fuzz::text_of(data, size)))
        .restore(0, integration, Progress::silent(), times);
  });
  return 0;
}
