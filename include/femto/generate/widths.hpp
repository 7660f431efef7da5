#pragma once

#include <string>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/generate/model/parameters.hpp"

namespace femto::generate {

/// A particle's decays at tree level, in GeV.
struct ParticleWidth {
  struct Mode {
    std::vector<std::string> products;
    std::vector<int> pdgs;
    double width;
  };

  std::string name;
  int pdg;
  double mass, width;
  std::vector<Mode> modes;  ///< the largest first
};

/// For particles given by their names, labels or PDG codes. Decays into three count where they add a quarter
/// of a per cent. `parameters` gets the widths and their decay tables.
std::vector<ParticleWidth> find_widths(const Device& device, Parameters& parameters,
                                       const std::vector<std::string>& particles,
                                       Progress& progress = Progress::silent());

}  // namespace femto::generate
