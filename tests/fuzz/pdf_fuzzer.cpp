// Takes its input as an LHAPDF set: the .info file, a line "====", and the grid.

#include "femto/compute/device.hpp"
#include "femto/compute/table.hpp"
#include "femto/generate/pdf/pdf.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const Device device("cpu", {.threads = 1});
  const std::string_view text = fuzz::text_of(data, size), divider = "====\n";
  const std::size_t end = text.find(divider);
  if (end == std::string_view::npos) return -1;
  fuzz::save("set/set.info", text.substr(0, end));
  const auto folder = fuzz::save("set/set_0000.dat", text.substr(end + divider.size())).parent_path();
  fuzz::is_refused([&] {
    const generate::PdfGrid grid = generate::PdfSet(folder).read(0);
    compute::Queue queue = device.queue();
    const auto x = queue.upload(std::vector{1e-9, 0.01, 1.0}), q = queue.upload(std::vector{0.1, 91.0, 1e9});
    const compute::Matrix<double> values(queue, x.size(), grid.flavours.size());
    generate::Pdf(queue, grid)(queue, grid.flavours, x, q, values);
    generate::StrongCoupling(queue, grid.alpha_s)(queue, q, x);
  });
  return 0;
}
