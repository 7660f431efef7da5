#include "femto/generate/cards/run_settings.hpp"

#include <fmt/format.h>

#include "femto/core/text.hpp"

namespace femto::generate {
namespace {

using enum RunSetting::Role;
using Settings = std::vector<RunSetting>;

void declare_run(Settings& all, RunCard& card) {
  all.insert(
      all.end(),
      {{"nevents", &card.events, "10000", "the number of events"},
       {"iseed", &card.seed, "0", "the seed; 0 picks one"},
       {"gridpack", &card.gridpack, "False", "no effect without --gridpack FILE"},
       {"sampler",
        &card.sampler,
        "auto",
        "ordered for one colour ordering at a time, which auto takes for many jets",
        own,
        {"auto", "channels", "ordered"}},
       {"event_norm",
        &card.event_norm,
        "average",
        "what of the weights is the cross section",
        plain,
        {"average", "sum", "unity"}},
       {"time_of_flight", &card.time_of_flight, "-1", "write the lifetimes above this, in mm; -1 for none"},
       {"use_syst", &card.use_syst, "False", "add weights for other scales and PDFs"},
       {"systematics_arguments", &card.systematics_arguments,
        "['--mur=0.5,1,2', '--muf=0.5,1,2', '--pdf=errorset']", "which weights; also --alps= for MLM"}});
}

void declare_beams(Settings& all, RunCard& card) {
  for (int number = 1; RunCard::BeamSettings & beam : card.beams) {
    const auto name = [n = number++](const char* stem) { return stem + std::to_string(n); };
    all.insert(
        all.end(),
        {{name("lpp"),
          &beam.type,
          "1",
          "1 proton, -1 antiproton, 0 no PDF (the default for a lepton), 3 or 4 a radiating e- or mu-",
          plain,
          {"-4", "-3", "-1", "0", "1", "3", "4"}},
         {name("ebeam"), &beam.energy, "6500", "in GeV; a lepton has 500, or 1000 against a proton",
          positive},
         {name("polbeam"), &beam.polarisation, "0", "per cent, of a lepton beam; a neutrino has -100 or 100"},
         {name("pdlabel"), &beam.pdf_label, "nn23lo1",
          "the PDF set, lhapdf to choose it by lhaid, or isronlyll for leptons"},
         {name("fixed_fac_scale"), &beam.has_fixed_scale, "False", "use a fixed factorisation scale"},
         {name("dsqrt_q2fact"), &beam.fixed_scale, "91.188", "that scale", positive}});
  }
  all.insert(all.end(), {{"lhaid", &card.lhaid, "230000", "the LHAPDF id of the set and member"},
                         {"alphas_two_loop", &card.alphas_two_loop, "False",
                          "run alpha_s at two loops and not by the PDF's table; on for nn23lo1", own}});
}

void declare_scales(Settings& all, RunCard& card) {
  const std::vector<std::string> flavours = {"0", "1", "2", "3", "4", "5", "6"};
  all.insert(
      all.end(),
      {{"dynamical_scale_choice",
        &card.dynamical_scale,
        "-1",
        "-1 clustering, 1 sum of E_T, 2 H_T, 3 H_T/2 (the default for squared orders), 4 sqrt(s-hat)",
        plain,
        {"-1", "1", "2", "3", "4"}},
       {"scalefact", &card.scale_factor, "1", "the factor on the dynamical scales", positive},
       {"fixed_ren_scale", &card.has_fixed_scale, "False", "use a fixed renormalisation scale"},
       {"scale", &card.fixed_scale, "91.188", "that scale", positive},
       {"ickkw",
        &card.ickkw,
        "0",
        "1 for MLM matching, the default if the processes differ by jets",
        plain,
        {"0", "1"}},
       {"xqcut", &card.xqcut, "0", "the least kT of a radiated jet; 30 with that default", lower_cut},
       {"auto_ptj_mjj", &card.auto_ptj_mjj, "True", "let xqcut replace ptj and mmjj"},
       {"ktscheme", &card.kt_scheme, "1", "the measure of the clustering, of which femto has 1"},
       {"d", &card.cluster_radius, "1", "the radius in that measure", positive},
       {"xmtcentral", &card.least_central_scale, "0", "the least scale of the central vertices"},
       {"chcluster", &card.cluster_along_diagram, "False", "cluster only along the event's own diagram"},
       {"alpsfact", &card.alpsfact, "1", "the factor on the scale of each emission's alpha_s", positive},
       {"pdfwgt", &card.pdf_weight, "True", "reweight the PDFs along the emissions"},
       {"maxjetflavor", &card.max_jet_flavour, "4", "the heaviest quark that is a jet; 5 with b in a beam",
        plain, flavours},
       {"asrwgtflavor", &card.max_parton_flavour, "5",
        "the heaviest quark whose emission reweights alpha_s; maxjetflavor without a run card", plain,
        flavours}});
}

void declare_window(Settings& all, Window& window, const std::string& least, const std::string& most,
                    const std::string& quantity, const char* initial_least = "0",
                    const char* initial_most = "-1") {
  all.push_back({least, &window.least, initial_least, "the least " + quantity, lower_cut});
  all.push_back({most, &window.most, initial_most, "the most " + quantity, upper_cut});
}

void declare_class_cuts(Settings& all, RunCard& card) {
  struct OfClass {
    const char *noun, *pt, *rapidity;
  };
  constexpr std::array<OfClass, 4> defaults = {
      {{"photon", "10", "2.5"}, {"b quark", "0", "-1"}, {"jet", "20", "5"}, {"charged lepton", "10", "2.5"}}};
  for (std::size_t i = 0; i < defaults.size(); ++i) {
    RunCard::ClassCuts& cuts = card.by_class[i];
    const std::string x(1, RunCard::classes[i]), noun = defaults[i].noun;
    declare_window(all, cuts.pt, "pt" + x, "pt" + x + "max", "pT of each " + noun, defaults[i].pt);
    declare_window(all, cuts.energy, "e" + x, "e" + x + "max",
                   "energy, in the partons' frame, of each " + noun);
    declare_window(all, cuts.rapidity, "eta" + x + "min", "eta" + x, "|rapidity| of each " + noun, "0",
                   defaults[i].rapidity);
    all.push_back({"xpt" + x, &cuts.hardest_pt, "0", "the least pT of the hardest " + noun, lower_cut});
    const std::string pair_mass = fmt::format("mm{0}{0}", x);
    declare_window(all, cuts.pair_mass, pair_mass, pair_mass + "max", "mass of each " + noun + " pair");
    for (std::size_t j = i; j < defaults.size(); ++j) {
      const std::string name = "dr" + x + RunCard::classes[j];
      declare_window(all, cuts.distance[j], name, name + "max",
                     fmt::format("Delta R between a {} and a {}", noun, defaults[j].noun),
                     name.find('b') == std::string::npos ? "0.4" : "0");
    }
    for (std::size_t rank = 1; rank <= cuts.nth_pt.size() && (x == "j" || x == "l"); ++rank) {
      const std::string name = fmt::format("pt{}{}", x, rank);
      declare_window(all, cuts.nth_pt[rank - 1], name + "min", name + "max",
                     fmt::format("pT of {} number {}, by hardness", noun, rank));
    }
  }
}

void declare_event_cuts(Settings& all, RunCard& card) {
  declare_window(all, card.partonic_energy, "dsqrt_shat", "dsqrt_shatmax", "mass of all outgoing particles");
  declare_window(all, card.missing_pt, "misset", "missetmax", "pT of the neutrinos' sum");
  declare_window(all, card.lepton_mass, "mmnl", "mmnlmax", "mass of all leptons and neutrinos");
  declare_window(all, card.lepton_pair_pt, "ptllmin", "ptllmax", "pT of a lepton pair");
  declare_window(all, card.jet_ht, "htjmin", "htjmax", "sum of the jets' pT");
  declare_window(all, card.inclusive_ht, "ihtmin", "ihtmax", "sum of the jets' and b quarks' pT");
  for (std::size_t jets = 2; Window & window : card.hardest_jets_ht) {
    declare_window(all, window, fmt::format("ht{}min", jets), fmt::format("ht{}max", jets),
                   fmt::format("sum of the {} hardest jets' pT", jets));
    ++jets;
  }
  all.insert(
      all.end(),
      {{"bwcutoff", &card.bw_cutoff, "15", "the widths from its pole within which a line is on shell",
        positive},
       {"zerowidth_tchannel", &card.zero_width_t_channel, "True", "give spacelike lines no width", own},
       {"me_frame", &card.helicity_frame, "1, 2",
        "the particles in whose rest frame polarisations are defined"},
       {"cut_decays", &card.cut_decays, "False",
        "apply the cuts on single particles and pairs to decay products"},
       {"cutuse", &card.one_jet_is_enough, "0", "1 if one of the ptjN cuts is enough", plain, {"0", "1"}},
       {"ptheavy", &card.heavy_pt, "0", "the least pT of the hardest particle above 10 GeV", lower_cut},
       {"xetamin", &card.tag_rapidity, "0", "the least |rapidity| of the two hardest jets, on opposite sides",
        lower_cut},
       {"deltaeta", &card.tag_gap, "0", "the least rapidity between those jets", lower_cut},
       {"ptgmin", &card.isolated_pt, "0", "the least pT of a photon, with smooth isolation", lower_cut},
       {"r0gamma", &card.isolation_radius, "0.4", "the radius of that isolation", positive},
       {"xn", &card.isolation_power, "1", "its exponent", positive},
       {"epsgamma", &card.isolation_share, "1", "the share of the photon's pT that it allows", positive},
       {"isoem", &card.isolate_from_leptons, "True", "isolate from leptons and photons too"},
       {"ktdurham", &card.kt_durham, "-1", "the least Durham kT, for CKKW-L merging", upper_cut},
       {"dparameter", &card.kt_radius, "0.4", "the radius in that kT", positive},
       {"pdgs_for_merging_cut", &card.merging_pdgs, "21, 1, 2, 3, 4, 5, 6",
        "the particles that it applies to; by default also any new coloured ones"},
       {"pt_min_pdg", &card.least_pt, "{}", "the least pT by PDG code, as {6: 100}", lower_cut},
       {"pt_max_pdg", &card.most_pt, "{}", "the most pT by PDG code", upper_cut},
       {"e_min_pdg", &card.least_energy, "{}", "the least energy by PDG code", lower_cut},
       {"e_max_pdg", &card.most_energy, "{}", "the most energy by PDG code", upper_cut},
       {"eta_min_pdg", &card.least_rapidity, "{}", "the least |rapidity| by PDG code", lower_cut},
       {"eta_max_pdg", &card.most_rapidity, "{}", "the most |rapidity| by PDG code", upper_cut},
       {"mxx_min_pdg", &card.least_pair_mass, "{}", "the least mass of a pair by PDG code", lower_cut},
       {"mxx_only_part_antipart", &card.only_conjugate_pairs, "{'default': False}",
        "apply that only to a particle and its antiparticle"}});
}

void declare_without_effect(Settings& all) {
  const auto add = [&](RunSetting::Role role, const char* initial, const char* names) {
    for (const std::string_view name : split(names))
      all.push_back({std::string(name), {}, initial, "", role});
  };
  add(fixed, "0", "nb_neutron1 nb_neutron2");
  add(fixed, "1", "nb_proton1 nb_proton2");
  add(fixed, "-1", "ptlund mass_ion1 mass_ion2");
  add(fixed, "", "custom_fcts");
  add(fixed, "None", "bias_module");
  add(fixed, "False", "boost_event");
  add(hint, "0", "nhel hard_survey ievo_eva gseed");
  add(hint, "1", "sde_strategy highestmult mue_over_ref");
  add(hint, "systematics", "systematics_program");
  add(hint, "3.0", "lhe_version");
  add(hint, "False", "fixed_extra_scale gridrun");
  add(hint, "{}", "bias_parameters");
  add(hint, "",
      "run_tag clusinfo python_seed tmin_for_channel survey_splitting survey_nchannel_per_job "
      "refine_evt_by_job "
      "job_strategy small_width_treatment hel_recycling hel_filtering hel_splitamp hel_zeroamp global_flag "
      "aloha_flag matrix_flag vector_size wavefunction_size nb_warp second_refine_treshold "
      "mc_grouped_subproc "
      "fixed_couplings floating_type cudacpp_backend sys_scalefact sys_alpsfact sys_matchscale sys_pdf "
      "sys_scalecorrelation keep_log limhel ptonium etaonium mue_ref_fixed issgridfile bypass_check "
      "reweight_pdf pdf_set_min pdf_set_max");
}

}  // namespace

std::vector<RunSetting> run_settings(RunCard& card) {
  Settings all;
  declare_run(all, card);
  declare_beams(all, card);
  declare_scales(all, card);
  declare_class_cuts(all, card);
  declare_event_cuts(all, card);
  declare_without_effect(all);
  return all;
}

}  // namespace femto::generate
