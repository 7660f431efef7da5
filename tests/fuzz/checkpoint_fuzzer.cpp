// Takes its input as the checkpoint of one pairing problem and, since few inputs get past that file's
// checksums, also as the bytes of a header.

#include "femto/cc/equations/checkpoint_file.hpp"
#include "femto/cc/solver.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const Device device("cpu", {.threads = 1});
  const std::string_view bytes = fuzz::text_of(data, size);
  fuzz::is_refused([&] { cc::CheckpointHeader::parse(bytes); });
  fuzz::is_refused([&] {
    const cc::Config config{
        .triples = true, .checkpoint = fuzz::save("checkpoint", bytes), .checkpoint_seconds = 1e9};
    cc::Solver(device, config).solve(cc::Pairing{4, 4, 0.5});
  });
  return 0;
}
