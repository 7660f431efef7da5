#include "femto/generate/integrand/qcd_inputs.hpp"

namespace femto::generate {

std::vector<QcdInputs> load_qcd_inputs(compute::Queue& queue, const RunSetup& setup) {
  // The weight for another set is a run with that set, and so has its alpha_s.
  const auto coupling_of = [&](const PdfGrid& grid, bool is_own_set) {
    return is_own_set && setup.config.run.alphas_two_loop ? CouplingTable::two_loop(grid.alpha_s_at_mz)
                                                          : grid.alpha_s;
  };
  const CouplingTable own_table =
      setup.pdf ? coupling_of(*setup.pdf, true) : CouplingTable::two_loop(setup.config.parameters.alpha_s());
  const QcdInputs own{setup.pdf ? std::make_shared<const Pdf>(queue, *setup.pdf) : nullptr,
                      std::make_shared<const StrongCoupling>(queue, own_table)};
  std::vector<QcdInputs> all(1 + setup.variations.size(), own);
  for (std::size_t i = 0; i < setup.variations.size(); ++i) {
    if (setup.variations[i].pdf.empty()) continue;
    const PdfSet set(setup.variations[i].pdf);
    const PdfGrid grid = set.read(set.chosen_member());
    all[1 + i].pdf = std::make_shared<const Pdf>(queue, grid);
    // A variation that keeps the run's own coupling can also keep its |M|^2.
    const CouplingTable table = coupling_of(grid, setup.pdf_name.starts_with(set.name() + "/"));
    if (table != own_table) all[1 + i].coupling = std::make_shared<const StrongCoupling>(queue, table);
  }
  return all;
}

}  // namespace femto::generate
