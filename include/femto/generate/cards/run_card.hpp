#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "femto/core/progress.hpp"

namespace femto::generate {

/// The limits of a cut. A negative upper one is off.
struct Window {
  double least = 0;
  double most = -1;
};

/// Values by the size of a PDG code, where 0 stands for every other particle.
struct ByPdg {
  std::map<int, double> values;

  double of(int pdg, double fallback) const;
};

/// Beams, scales and cuts, as MadGraph's run card has them. `run_settings.cpp` declares each member's name,
/// default and meaning, and `settle_defaults` fills in those that depend on the process.
struct RunCard {
  struct BeamSettings {
    int type;
    double energy;
    double polarisation;
    std::string pdf_label;
    bool has_fixed_scale;
    double fixed_scale;

    bool is_hadron() const { return type == 1 || type == -1; }
    /// Whether it is a lepton that loses energy to photons before it collides.
    bool radiates() const { return type != 0 && !is_hadron(); }
  };

  /// The classes of particles that have cuts: photons, b quarks, jets and charged leptons.
  static constexpr std::string_view classes = "abjl";
  struct ClassCuts {
    Window pt, energy, rapidity;
    double hardest_pt;
    Window pair_mass;
    std::array<Window, classes.size()> distance;  ///< to each class from its own on
    std::array<Window, 4> nth_pt;
  };

  std::int64_t events, seed;
  std::array<BeamSettings, 2> beams;
  std::string lhaid;
  bool alphas_two_loop;

  int dynamical_scale;
  double scale_factor;
  bool has_fixed_scale;
  double fixed_scale;

  int ickkw, kt_scheme;
  double xqcut, alpsfact, cluster_radius, least_central_scale;
  bool auto_ptj_mjj, pdf_weight, cluster_along_diagram;
  int max_jet_flavour, max_parton_flavour;

  bool use_syst, gridpack;
  std::string sampler;
  std::string systematics_arguments, event_norm;
  double time_of_flight;

  double bw_cutoff;
  bool zero_width_t_channel, cut_decays;
  std::vector<int> helicity_frame;  ///< the legs, from 1, in whose joint rest frame helicities are taken
  std::array<ClassCuts, classes.size()> by_class;
  Window partonic_energy, missing_pt, lepton_mass, lepton_pair_pt, jet_ht, inclusive_ht;
  std::array<Window, 3> hardest_jets_ht;  ///< of two, three and four
  double heavy_pt, tag_rapidity, tag_gap;
  int one_jet_is_enough;
  double isolated_pt, isolation_radius, isolation_power, isolation_share;
  bool isolate_from_leptons;
  double kt_durham, kt_radius;
  std::vector<int> merging_pdgs;
  ByPdg least_pt, most_pt, least_energy, most_energy, least_rapidity, most_rapidity, least_pair_mass,
      only_conjugate_pairs;

  RunCard();

  ClassCuts& cuts_on(char letter) { return by_class[classes.find(letter)]; }
  const ClassCuts& cuts_on(char letter) const { return by_class[classes.find(letter)]; }

  /// Returns false for an unknown name. A value that femto cannot honour is an `InputError` if it would
  /// change the physics, and otherwise a note.
  bool set(std::string_view name, std::string_view value, Progress& progress = Progress::silent());
  static std::vector<std::string> names();
  void remove_cuts();

  /// Reads lines of `value = name ! comment` over the present values. A bad value, such as a placeholder,
  /// waits for `require_usable`, since a later setting may replace it.
  void read(const std::filesystem::path& file, Progress& progress = Progress::silent());
  void require_usable() const;
  /// Later settings come from another card, or from the command line.
  void end_source() { pdf_is_named_ = false; }

  bool is_given(const std::string& name) const { return given_.contains(name); }
  bool was_read() const { return was_read_; }
  /// The name of the setting that a member holds.
  std::string name_of(const void* member) const;

  /// Whose settings to list: all that have an effect, or those of them that MadGraph's run card has.
  enum class Dialect { femto, madgraph };
  std::vector<std::pair<std::string, std::string>> values(Dialect dialect = Dialect::femto) const;
  /// The same as a card.
  std::string text(Dialect dialect = Dialect::femto) const;
  /// Every setting with its default and meaning.
  static std::string help(bool with_cuts = true);

  bool has_dynamical_scale() const;
  /// Whether the scales or a cut need the partons to be clustered.
  bool needs_clustering() const;

 private:
  class Editor;

  std::set<std::string> given_;
  std::map<std::string, std::string> unusable_;  // why, by name
  bool was_read_ = false;
  bool pdf_is_named_ = false;  // by the present source, so that an lhaid beside it does not choose the set
};

}  // namespace femto::generate
