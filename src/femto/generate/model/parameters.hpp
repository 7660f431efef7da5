#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace femto::generate {

/// The Standard Model's inputs, in GeV and by PDG code. What a map lacks is zero. The W mass is derived.
struct Parameters {
  double inverse_alpha = 132.507;
  double fermi_constant = 1.16639e-5;
  double alpha_s = 0.118;  ///< at the Z mass; a PDF's own replaces it
  std::map<int, double> masses = {{5, 4.7}, {6, 173}, {15, 1.777}, {23, 91.188}, {25, 125}};
  std::map<int, double> widths = {{6, 1.4915}, {23, 2.441404}, {24, 2.0476}, {25, 6.382339e-3}};
  std::map<int, double> yukawa_masses;  ///< a fermion that is missing here couples with its mass
  std::set<int> automatic_widths;       ///< to be worked out from two-body decays

  double mass(int pdg) const;
  double width(int pdg) const;
  double yukawa_mass(int pdg) const;

  /// Sets `mt`, `wz`, `ymb`, `as` and so on, in any letter case; false if the name is none of `names()`.
  bool set(std::string_view name, std::string_view value);
  static std::vector<std::string> names();
  /// Sets an entry of the block `mass`, `yukawa`, `sminputs` or `decay`, by its code or name; `all` is every
  /// width.
  void set_entry(std::string_view block, std::string_view code, std::string_view value);

  /// Reads an SLHA card over the present values.
  void read_card(const std::filesystem::path& file);
  std::string card() const;
};

}  // namespace femto::generate
