// Takes its input as a .npy file.

#include "femto/tensor/tensor_file.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const Device device("cpu", {.threads = 1});
  fuzz::is_refused([&] {
    const io::NpyArray array = io::read_npy(fuzz::save("array.npy", fuzz::text_of(data, size)));
    compute::Queue queue = device.queue();
    tensor::upload(queue, array, tensor::Type::complex128);
  });
  return 0;
}
