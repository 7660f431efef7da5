// Takes its input as an LHAPDF set: the .info file, a line "====", and the grid. A line "####" may
// follow, and then a pdfsets.index.

#include <cstdlib>

#include "femto/compute/device.hpp"
#include "femto/compute/table.hpp"
#include "femto/generate/pdf/pdf.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const Device device("cpu", {.threads = 1});
  const std::string_view input = fuzz::text_of(data, size), divider = "====\n";
  const std::string_view text = input.substr(0, input.find("####\n"));
  const std::size_t end = text.find(divider);
  if (end == std::string_view::npos) return -1;
  fuzz::save("set/set.info", text.substr(0, end));
  const auto folder = fuzz::save("set/set_0000.dat", text.substr(end + divider.size())).parent_path();
  fuzz::save("pdfsets.index", input.substr(text.size()));
  setenv("LHAPDF_DATA_PATH", folder.parent_path().c_str(), 1);
  fuzz::is_refused([] { const generate::PdfSet by_id("1001"); });
  fuzz::is_refused([&] {
    const generate::PdfGrid grid = generate::PdfSet(folder).read(0);
    compute::Queue queue = device.queue();
    const auto x = queue.upload(std::vector{1e-9, 0.01, 1.0}), q = queue.upload(std::vector{0.1, 91.0, 1e9});
    const compute::Matrix<double> values(queue, x.size(), grid.flavours.size());
    const generate::Pdf pdf(queue, grid);
    pdf(queue, grid.flavours, x, q, values);
    pdf.of_each(queue, queue.upload(std::vector{21.0, 0.0, -2.0}), x, q, values[0]);
    generate::StrongCoupling(queue, grid.alpha_s)(queue, q, x);
  });
  return 0;
}
