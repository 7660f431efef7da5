#pragma once

#include <memory>
#include <vector>

#include "femto/generate/cards/setup.hpp"
#include "femto/generate/pdf/pdf.hpp"

namespace femto::generate {

/// A PDF and its strong coupling on a device. Beams with no PDF have only the coupling.
struct QcdInputs {
  std::shared_ptr<const Pdf> pdf;
  std::shared_ptr<const StrongCoupling> coupling;
};

/// The run's own, and then those of each variation.
std::vector<QcdInputs> load_qcd_inputs(compute::Queue& queue, const RunSetup& setup);

}  // namespace femto::generate
