// Takes its input as a run, parameter, process, MadSpin and reweight card. A card that femto writes must read
// back.

#include "femto/generate/config.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  const auto file = fuzz::save("card.dat", fuzz::text_of(data, size));
  generate::GeneratorConfig config;
  if (!fuzz::is_refused([&] { config.run.read(file), config.run.require_usable(); }))
    generate::RunCard().read(fuzz::save("written.dat", config.run.text()));
  fuzz::is_refused([&] { config.parameters.read_card(file); });
  fuzz::is_refused([&] { config.read_process_card(file); });
  fuzz::is_refused([&] { config.read_madspin_card(file); });
  fuzz::is_refused([&] { config.read_reweight_card(file); });
  return 0;
}
