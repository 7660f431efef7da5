#include "femto/generate/model/ufo/ufo_theory.hpp"

#include <mutex>

#include <fmt/format.h>

#include "femto/generate/model/slha.hpp"
#include "femto/generate/model/ufo/names.hpp"
#include "femto/generate/model/ufo/numbers.hpp"
#include "femto/generate/model/ufo/rules.hpp"
#include "femto/generate/model/ufo/structures.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate::ufo {
namespace {

class UfoTheory final : public Theory, public std::enable_shared_from_this<UfoTheory> {
 public:
  UfoTheory(const std::string& folder, ModelFiles files, std::map<std::string, std::string> paths)
      : files_(std::move(files)), paths_(std::move(paths)), definition_(folder, files_) {
    for (const Definition::Parameter& parameter : definition_.parameters) {
      if (!parameter.entry) continue;
      const Formula& formula = parameter.formula;
      if (!formula.error.empty()) throw InputError(formula.place + formula.error);
      const double value = at_place(formula.place, [&] { return default_of(formula); });
      const Input* earlier = input(*parameter.entry);
      if (earlier == nullptr) {
        add_input({parameter.name, *parameter.entry, value});
      } else if (earlier->value != value) {
        throw InputError(fmt::format(
            "{}{} and {} have different values, but share the entry {} of the block {}", formula.place,
            earlier->name, parameter.name, fmt::join(parameter.entry->code, " "), parameter.entry->block));
      }
    }
    if (files_.contains(restriction_file)) restrict();
    for (const auto& [entry, value] : values_in(defaults_file)) {
      if (Input* free = changeable_input(entry); !free->frozen) free->value = value;
    }
    for (const Definition::Species& species : definition_.species)
      names_.particles.push_back(species.particle);
    settle_names(names_, files_.contains(own_names_mark));
    names_.order_kinds = definition_.order_kinds;
  }

  const ModelFiles& files() const override { return files_; }

  void check(const CardEntry& entry, double value) const override {
    const Input* own = input(entry);
    if (own != nullptr && own->name == "aS" && !(value > 0)) throw InputError("alpha_s must be positive");
    if (std::abs(value) > 1e30)
      throw InputError(fmt::format("{} is outside the range from -1e30 to 1e30", value));
  }

  bool derives(std::string_view name) const override {
    // A width that is no input can be given only to a particle that the model takes to be stable.
    if (name.starts_with("decay ")) {
      return std::ranges::none_of(definition_.species, [&](const Definition::Species& species) {
        return definition_.is_stable(species) && name == fmt::format("decay {}", species.particle.pdg);
      });
    }
    return std::ranges::any_of(definition_.parameters,
                               [&, lower = to_lower(name)](const Definition::Parameter& parameter) {
                                 return !parameter.entry && to_lower(parameter.name) == lower;
                               });
  }

  Model spectrum(const Parameters& parameters) const override {
    return spectrum_of(parameters, values_of(parameters));
  }

  Model model(const Parameters& parameters, const std::optional<OrderScope>& scope) const override {
    const std::shared_ptr<const Values> values = values_of(parameters);
    Model result = spectrum_of(parameters, values);
    const auto couplings = std::make_shared<const Couplings>(definition_, *values);
    const std::shared_ptr<const VertexLayout> layout = layout_for(*couplings, scope);
    for (int vertex = 0; vertex < layout->table()->size(); ++vertex) {
      using enum Model::Presence;
      const bool is_removed = restricted_ && layout->vanishes(vertex, *restricted_);
      result.presence.push_back(!layout->vanishes(vertex, *couplings) ? live
                                : is_removed                          ? absent
                                                                      : vanishing);
    }
    result.set_vertices(layout->table(), [self = shared_from_this(), layout, couplings, values](int vertex) {
      return layout->terms(vertex, *couplings, *values);
    });
    return result;
  }

 private:
  static double default_of(const Formula& formula) {
    const Functions none;
    return Evaluator<RunningValue>(none, [](const Expression&) { return std::nullopt; })(formula)
        .value.real();
  }

  // The inputs that a card among the files has. It also marks the widths that are automatic.
  std::map<CardEntry, double> values_in(const char* file) {
    std::map<CardEntry, double> values;
    if (!files_.contains(file)) return values;
    const SlhaCard card(io::TextFile(paths_.contains(file) ? paths_.at(file) : file, files_.at(file)), *this);
    for (const auto& [entry, text, place] : card.lines) {
      Input* own = changeable_input(entry);
      if (own == nullptr) continue;
      own->automatic = entry.is_width() && to_lower(text) == "auto";
      if (!own->automatic && !parse_number(text))
        throw InputError(place + quote(text) + " is not a finite number");
      values[entry] = parse_number(text).value_or(0);
    }
    return values;
  }

  // A value of 0 or 1 is frozen, and values of one block that are equal up to sign are tied. The numbers
  // 1e-105 and 0.9999999 stand for 0 and 1 that stay free. No coupling hangs on a width, so each stays free.
  void restrict() {
    const std::map<CardEntry, double> given = values_in(restriction_file);
    std::map<std::pair<std::string, double>, const Input*> leaders;
    std::map<CardEntry, double> unspecial;
    for (const Input& each : inputs()) {
      if (!given.contains(each.entry)) continue;
      Input& own = *changeable_input(each.entry);
      own.value = given.at(own.entry);
      if (own.value == 9.999999e-1 || (own.value != 0 && std::abs(own.value) < 1e-90)) {
        own.value = std::round(own.value);
        unspecial[own.entry] = 0.3 + 1 / (std::numbers::pi + static_cast<double>(unspecial.size()));
      } else if (own.entry.block != "decay") {
        own.frozen = own.value == 0 || own.value == 1;
        const Input& leader =
            *leaders.try_emplace({own.entry.block, std::abs(own.value)}, &own).first->second;
        if (!own.frozen && &leader != &own)
          own.tied_to = leader.entry, own.tie_sign = own.value / leader.value;
      }
    }
    const auto value_of = [&](const CardEntry& entry) {
      return unspecial.contains(entry) ? unspecial[entry] : input(entry) != nullptr ? input(entry)->value : 0;
    };
    restricted_.emplace(definition_, Values(definition_, value_of, false));
  }

  std::shared_ptr<const Values> values_of(const Parameters& parameters) const {
    return std::make_shared<const Values>(
        definition_, [&](const CardEntry& entry) { return parameters.value(entry); },
        parameters.complex_mass_scheme);
  }

  Model spectrum_of(const Parameters& parameters, const std::shared_ptr<const Values>& values) const {
    Model result = names_;
    for (ParticleId id = 0; id < std::ssize(result.particles); ++id) {
      Particle& particle = result.particles[id];
      particle.mass = std::abs(values->mass(id));
      particle.width = values->width(id);
      if (!definition_.species[id].propagator) continue;
      particle.propagator = [self = shared_from_this(), id, values](double width) {
        return own_propagator(self->definition_, id, width, *values);
      };
    }
    result.add_usual_labels();
    result.complex_masses = parameters.complex_mass_scheme;
    result.alpha = alpha_of(*values);
    return result;
  }

  // It only goes into the event file.
  static double alpha_of(const Values& values) {
    try {
      if (const auto alpha = values.named("aEW")) return alpha->value.real();
      if (const auto charge = values.named("ee")) return std::norm(charge->value) / (4 * std::numbers::pi);
    } catch (const InputError&) {
      return 0;
    }
    return 0;
  }

  // The points of a scan or a reweighting share one, so that their vertices have the same numbers.
  std::shared_ptr<const VertexLayout> layout_for(const Couplings& couplings,
                                                 const std::optional<OrderScope>& scope) const {
    const std::scoped_lock lock(mutex_);
    const auto known =
        std::ranges::find_if(layouts_, [&](const auto& layout) { return layout->fits(couplings, scope); });
    if (known != layouts_.end()) return *known;
    constexpr std::size_t most_kept = 4;
    if (layouts_.size() == most_kept) layouts_.erase(layouts_.begin());
    return layouts_.emplace_back(std::make_shared<const VertexLayout>(definition_, couplings, scope));
  }

  ModelFiles files_;
  std::map<std::string, std::string> paths_;
  Definition definition_;
  Model names_;
  std::optional<Couplings> restricted_;
  mutable std::mutex mutex_;
  mutable std::vector<std::shared_ptr<const VertexLayout>> layouts_;
};

}  // namespace

std::shared_ptr<const Theory> theory_of(const std::string& folder, ModelFiles files,
                                        const std::map<std::string, std::string>& paths) {
  return std::make_shared<UfoTheory>(folder, std::move(files), paths);
}

}  // namespace femto::generate::ufo
