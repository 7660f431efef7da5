#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "femto/core/progress.hpp"

namespace femto::generate {

/// A line of a parameter card's decay table.
struct DecayMode {
  double branching_ratio = 0;
  std::vector<int> products;
};

/// The Standard Model's inputs, in GeV and by PDG code. What a map lacks is zero. The W mass is derived.
struct Parameters {
  /// The blocks of an SLHA card.
  enum class Block { inputs, mass, yukawa, wolfenstein, width, other };
  struct Entry {
    Block block;
    int code;
    auto operator<=>(const Entry&) const = default;
  };

  double inverse_alpha = 132.507;
  double fermi_constant = 1.16639e-5;
  double alpha_s = 0.118;  ///< at the Z mass; a PDF's own replaces it
  std::map<int, double> masses = {{5, 4.7}, {6, 173}, {15, 1.777}, {23, 91.188}, {25, 125}};
  std::map<int, double> widths = {{6, 1.4915}, {23, 2.441404}, {24, 2.0476}, {25, 6.382339e-3}};
  std::map<int, double> yukawa_masses;  ///< a fermion that is missing here couples with its mass
  std::set<int> automatic_widths;       ///< to be worked out from the decays
  std::array<double, 4> wolfenstein{};  ///< lambda, A, rho and eta of the CKM matrix
  std::map<int, std::vector<DecayMode>> decay_tables;

  std::string model = "sm";  ///< with its restriction; empty if a card imports one that femto lacks
  std::set<int> massless;    ///< by the restriction, so that no card gives them a mass
  std::set<Entry> stated;    ///< by a card or a setting

  double mass(int pdg) const;
  double width(int pdg) const;
  double yukawa_mass(int pdg) const;

  /// Sets `mt`, `wz`, `ymb`, `as` and so on, in any letter case; false if the name is none of `names()`.
  bool set(std::string_view name, std::string_view value);
  static std::vector<std::string> names();
  /// The entry that such a name, or `mw`, stands for.
  static std::optional<Entry> entry_named(std::string_view name);
  static Block block_named(std::string_view name);

  /// Sets an entry as a card does, where a derived or restricted one has no effect.
  void set_entry(Entry entry, std::string_view value, Progress& progress = Progress::silent());

  /// Takes the values of `sm-NAME`, for the entries that are not stated. A restriction that is not built in
  /// is the parameter card `restriction_card`.
  void restrict_to(const std::string& name, const std::filesystem::path& restriction_card = {});

  /// Reads an SLHA card over the present values.
  void read_card(const std::filesystem::path& file, Progress& progress = Progress::silent());
  std::string card() const;

  static constexpr std::array species = {1, 2, 3, 4, 5, 6, 11, 12, 13, 14, 15, 16, 21, 22, 23, 24, 25};
};

}  // namespace femto::generate
