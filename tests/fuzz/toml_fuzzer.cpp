// Takes its input as a TPC's description and as HGCAL's conditions.

#include "femto/hgcal/constants.hpp"
#include "femto/tpc/detector.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  const auto file = fuzz::save("settings.toml", fuzz::text_of(data, size));
  fuzz::is_refused([&] { tpc::Detector::read(file); });
  fuzz::is_refused([&] { hgcal::Intervals::read(file); });
  return 0;
}
