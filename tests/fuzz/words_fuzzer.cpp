// Takes its input as each of the small languages that are typed on the command line or given to the C
// interface.

#include <cstdlib>

#include "femto/clue/config.hpp"
#include "femto/femto.h"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/process/process.hpp"
#include "femto/tensor/expression.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  static const generate::Model model = generate::Parameters().model();
  const std::string_view text = fuzz::text_of(data, size);
  fuzz::is_refused([&] { generate::parse_process(text, model); });
  fuzz::is_refused([&] { generate::parse_decay(text, model); });
  fuzz::is_refused([&] { generate::Parameters().set("mt", text); });
  fuzz::is_refused([&] {
    generate::Model own = model;
    generate::define_label(text, own);
  });
  fuzz::is_refused([&] {
    const tensor::Expression expression(text);
    std::vector<tensor::Layout> layouts;
    layouts.reserve(expression.inputs.size());
    for (const tensor::Indices& input : expression.inputs)
      layouts.push_back(tensor::Layout::row_major(tensor::Extents(input.size() + size % 2, 2)));
    expression.expanded(layouts).output_extents(layouts);
  });
  fuzz::is_refused([&] { clue::Kernel::parse(text); });
  fuzz::is_refused([&] { clue::Metric::parse(text); });

  femto_amplitude* amplitude = nullptr;
  if (femto_amplitude_create(nullptr, "e+ e- > z", nullptr, std::string(text).c_str(), &amplitude) ==
      FEMTO_FAILURE)
    std::abort();
  femto_amplitude_free(amplitude);
  return 0;
}
