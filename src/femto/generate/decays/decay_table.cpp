#include "femto/generate/decays/decay_table.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/amplitude/widths.hpp"
#include "femto/generate/process/overlap.hpp"
#include "femto/generate/sampling/integration.hpp"

namespace femto::generate {
namespace {

// Beyond this many widths, the decay no longer comes apart from the production.
constexpr double widest_breit_wigner_cut = 100;
// A width with higher orders may be a fifth below the sum of its decays at tree level, but hardly more.
constexpr double most_branching_ratio = 1.3;

void add_outgoing_species(const Process& process, std::set<ParticleId>& species) {
  for (const Choices& choices : process.outgoing) species.insert(choices.begin(), choices.end());
  for (const Process& decay : process.decays) add_outgoing_species(decay, species);
}

// A decay has the diagrams of every order, unless it names some.
void allow_all_orders(Process& decay) {
  if (decay.filter.orders.empty()) decay.filter.orders.emplace_back();
  for (Process& later : decay.decays) allow_all_orders(later);
}

// The ways of handing out the decays among a stage's products of one species.
double assignments(const std::vector<Product>& products) {
  double count = 1;
  std::map<ParticleId, int> of_species;
  std::map<std::string, int> alike;
  for (const Product& product : products)
    count *= 1.0 * ++of_species[product.particle] / ++alike[product.key()];
  return count;
}

}  // namespace

class DecayTable::Builder {
 public:
  Builder(DecayTable& table, const RunSetup& setup, const Device& device)
      : table_(table), setup_(setup), model_(setup.model), device_(device), queue_(device.queue()) {
    for (const Process& process : setup.processes) add_outgoing_species(process, outgoing_);
  }

  void add(const std::string& entry) {
    if (define_if_label(entry, model_)) return;
    Process decay = parse_decay(entry, model_);
    allow_all_orders(decay);
    for (const ParticleId parent : Choices(decay.incoming[0])) {
      if (!outgoing_.contains(parent)) {
        unused_.insert(parent);
        continue;
      }
      decay.incoming[0] = {parent};
      Line line{parent};
      for (Subprocess& mode : expand(decay, model_)) {
        const Shares shares = shares_of({parent, mode.products, mode.filter});
        if (shares.wanted == 0) continue;
        if (!modes_.insert(Product{parent, mode.products}.key()).second && !has_several(parent))
          throw InputError("the decay '" + mode.name(model_) + "' is listed twice");
        line.branching_ratio += shares.wanted;
        line.modes.push_back({std::move(mode), shares.wanted / shares.computed});
      }
      if (line.modes.empty()) {
        throw InputError(
            "the decay " + quote(entry) +
            " has no branching ratio: every stage must be open at the pole masses, and in the parameter "
            "card's decay table if it has one");
      }
      if (line.branching_ratio > most_branching_ratio) {
        throw InputError(
            fmt::format("the decay {} has a branching ratio of {:.3g}, since a width is too small for its "
                        "particle's mass; set that width, or make it 'auto'",
                        quote(entry), line.branching_ratio));
      }
      table_.lines_.push_back(std::move(line));
    }
  }

  void refuse_overlaps() const {
    std::vector<const Subprocess*> modes;
    for (const Line& line : table_.lines_) {
      if (has_several(line.parent)) continue;
      for (const WeightedDecay& decay : line.modes) modes.push_back(&decay.mode);
    }
    refuse_included_chains(modes, model_);
  }

  // A line for the W does nothing to the W of a top's decay, which is easily overlooked.
  void warn_of_undecayed_products(Progress& progress) const {
    for (const ParticleId species : unused_) {
      const auto leaves_it = [&](const WeightedDecay& decay) {
        return std::ranges::count(decay.mode.legs(), species) > 0;
      };
      if (std::ranges::none_of(table_.lines_,
                               [&](const Line& line) { return std::ranges::any_of(line.modes, leaves_it); }))
        continue;
      progress.warn(
          fmt::format("MadSpin: the {} of another decay stays undecayed, since a line applies only to the "
                      "process's own particles; write the cascade in one line, as in 't > b w+, w+ > l+ vl'",
                      model_[species].name));
    }
  }

 private:
  struct Shares {
    double wanted;    // the branching ratio
    double computed;  // the integral of |M|^2, over the widths that the propagators have
  };

  // Copies of a species may take a line each, and then two lines may well have a decay in common.
  bool has_several(ParticleId species) const {
    return std::ranges::any_of(setup_.processes, [&](const Process& process) {
      return !process.decays.empty() || std::ranges::count_if(process.outgoing, [&](const Choices& choices) {
                                          return std::ranges::count(choices, species) > 0;
                                        }) > 1;
    });
  }

  // As in MadSpin, a stage has the branching ratio of the card's table, or else its share of the decays into
  // two. Into more, it has its partial width over the card's width.
  Shares shares_of(const Product& parent) {
    Subprocess stage{.incoming = {parent.particle}, .filter = parent.filter};
    for (const Product& product : parent.decay) stage.products.push_back({product.particle});
    const Particle& particle = model_[parent.particle];
    const double width = setup_.config.parameters.width(particle.pdg);
    if (width == 0 && stage.products.size() > 2)
      throw InputError("the decay '" + stage.name(model_) + "' needs a width for " + particle.name +
                       "; give it one, or 'auto'");
    const double partial = partial_width(stage);
    if (partial == 0) return {0, 0};
    const double share = partial / (stage.products.size() > 2 ? width : total_width(parent.particle));
    Shares shares{listed_ratio(stage).value_or(share), width > 0 ? partial / width : partial};
    for (const Product& product : parent.decay) {
      const Shares later = product.decay.empty() ? Shares{1, 1} : shares_of(product);
      shares = {shares.wanted * later.wanted, shares.computed * later.computed};
    }
    return {shares.wanted * assignments(parent.decay), shares.computed * assignments(parent.decay)};
  }

  double total_width(ParticleId parent) {
    const auto [known, is_new] = total_widths_.try_emplace(parent);
    if (is_new) known->second = two_body_width(parent, model_, setup_.config.parameters.alpha_s, queue_);
    return known->second;
  }

  double partial_width(const Subprocess& stage) {
    if (stage.products.size() == 2)
      return two_body_width(stage, model_, setup_.config.parameters.alpha_s, queue_);
    double rest_mass = 0;
    for (const Product& product : stage.products) rest_mass += model_[product.particle].mass;
    if (rest_mass >= model_[stage.incoming[0]].mass) return 0;
    const auto [known, is_new] = table_.integrated_widths_.try_emplace(stage.name(model_));
    if (is_new) {
      Integration integration(device_, Problem(setup_, std::array{WeightedDecay{stage}}, true, device_),
                              Progress::silent());
      StageTimes times;
      integration.warm_up(Progress::silent(), times);
      known->second = integration.tuning().total.value;
    }
    return known->second;
  }

  std::optional<double> listed_ratio(const Subprocess& stage) const {
    const auto& tables = setup_.config.parameters.decay_tables;
    const bool conjugated = !tables.contains(model_[stage.incoming[0]].pdg);
    const auto code_of = [&](ParticleId id) { return model_[conjugated ? model_[id].anti : id].pdg; };
    const auto table = tables.find(code_of(stage.incoming[0]));
    if (table == tables.end()) return std::nullopt;
    std::vector<int> products;
    products.reserve(stage.products.size());
    for (const Product& product : stage.products) products.push_back(code_of(product.particle));
    for (const DecayMode& mode : table->second) {
      if (std::ranges::is_permutation(mode.products, products)) return std::abs(mode.branching_ratio);
    }
    // A table lists a cascade by its first stage.
    return products.size() > 2 ? std::nullopt : std::optional(0.0);
  }

  DecayTable& table_;
  const RunSetup& setup_;
  Model model_;
  const Device& device_;
  compute::Queue queue_;
  std::set<ParticleId> outgoing_, unused_;
  std::set<std::string> modes_;
  std::map<ParticleId, double> total_widths_;
};

DecayTable::DecayTable(const RunSetup& setup, std::map<std::string, double> known_widths,
                       const Device& device, Progress& progress)
    : integrated_widths_(std::move(known_widths)) {
  const DecayConfig& config = setup.config.madspin;
  if (config.decays.empty()) return;
  Obstacles obstacles;
  Builder builder(*this, setup, device);
  for (const std::string& entry : config.decays) obstacles.attempt([&] { builder.add(entry); }, "MadSpin: ");
  obstacles.attempt([&] { builder.refuse_overlaps(); }, "MadSpin: ");
  builder.warn_of_undecayed_products(progress);
  if (lines_.empty() && obstacles.empty())
    obstacles.add("MadSpin: no process has a particle that its card decays");

  const double cut = config.breit_wigner_cut > 0 ? config.breit_wigner_cut : setup.config.run.bw_cutoff;
  if (config.mode == DecayConfig::Mode::full && cut > widest_breit_wigner_cut) {
    obstacles.add(
        fmt::format("MadSpin: masses within {} widths are too far from the pole; set BW_cut to at most {}",
                    cut, widest_breit_wigner_cut));
  }
  const auto is_interference = [](const OrderLimit& limit) { return limit.squared && limit.least > 0; };
  for (const Process& process : setup.processes) {
    if (config.mode != DecayConfig::Mode::isotropic &&
        std::ranges::any_of(process.filter.orders, is_interference))
      obstacles.add(
          "MadSpin: a single term of |M|^2 has no spin state of its own; put the decays in the process");
  }
  obstacles.raise();
}

LaterDecays DecayTable::summary() const {
  LaterDecays decays;
  for (const Line& line : lines_) decays.branching_ratios[line.parent].push_back(line.branching_ratio);
  return decays;
}

}  // namespace femto::generate
