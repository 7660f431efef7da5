#include "femto/generate/process/subprocess.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/process/diagrams.hpp"

namespace femto::generate {
namespace {

using Particles = std::vector<ParticleId>;

void add_legs(const std::vector<Product>& products, Particles& legs) {
  for (const Product& product : products) {
    if (product.decay.empty()) legs.push_back(product.particle);
    add_legs(product.decay, legs);
  }
}

double permutations(const std::vector<Product>& products) {
  double count = 1;
  std::map<std::string, int> copies;
  for (const Product& product : products) count *= ++copies[product.key()] * permutations(product.decay);
  return count;
}

std::string names(const std::vector<Product>& products, const Model& model) {
  std::string text;
  for (const Product& product : products) {
    const std::string& name = model[product.particle].name;
    text += product.decay.empty() ? " " + name : fmt::format(" ({} >{})", name, names(product.decay, model));
  }
  return text;
}

void refuse_beyond(std::size_t count, std::size_t limit) {
  if (count > limit)
    throw InputError(fmt::format("it is too large: the limit is {} subprocesses", max_subprocesses));
}

// One choice from each list. Unless `ordered`, choices that differ only in order are given once.
std::vector<Particles> combinations(const std::vector<Choices>& lists, bool ordered) {
  std::vector<Particles> all = {{}};
  for (const Choices& choices : lists) {
    std::vector<Particles> longer;
    std::set<Particles> seen;
    for (const Particles& start : all) {
      for (const ParticleId particle : choices) {
        Particles next = start;
        next.push_back(particle);
        Particles key = next;
        if (!ordered) std::ranges::sort(key);
        if (seen.insert(key).second) longer.push_back(next);
      }
      refuse_beyond(longer.size(), 10 * max_subprocesses);
    }
    all = std::move(longer);
  }
  return all;
}

int total_charge(const Particles& particles, const Model& model) {
  return std::accumulate(particles.begin(), particles.end(), 0,
                         [&](int sum, ParticleId p) { return sum + model[p].charge_thirds; });
}

// Orders the particles that came from one label by their role and not their flavour, so that subprocesses
// which differ only in flavour come out alike and can share an amplitude.
Particles by_role(Particles outgoing, const Particles& incoming, const std::vector<Choices>& labels,
                  const Model& model) {
  const auto role = [&](ParticleId particle) {
    const auto same_flavour = [&](ParticleId other) {
      return other == particle || other == model[particle].anti;
    };
    return std::tuple(model[particle].anti != particle,
                      std::ranges::find_if(incoming, same_flavour) - incoming.begin(),
                      -std::ranges::count_if(outgoing, same_flavour), std::abs(model[particle].pdg),
                      model[particle].pdg < 0);
  };
  for (std::size_t i = 0; i < outgoing.size(); ++i) {
    for (std::size_t j = i + 1; j < outgoing.size(); ++j) {
      if (labels[i] == labels[j] && role(outgoing[j]) < role(outgoing[i]))
        std::swap(outgoing[i], outgoing[j]);
    }
  }
  return outgoing;
}

std::vector<Subprocess> candidates(const Process& process, const Model& model) {
  std::vector<Subprocess> all;
  const std::vector<Particles> final_states = combinations(process.outgoing, false);
  for (const Particles& incoming : combinations(process.incoming, true)) {
    for (const Particles& outgoing : final_states) {
      if (total_charge(incoming, model) != total_charge(outgoing, model)) continue;
      Subprocess& subprocess = all.emplace_back(Subprocess{.incoming = incoming, .filter = process.filter});
      for (const ParticleId particle : by_role(outgoing, incoming, process.outgoing, model))
        subprocess.products.push_back({particle});
    }
    refuse_beyond(all.size(), 2 * max_subprocesses);
  }
  if (all.empty()) throw InputError("it does not conserve electric charge");
  return all;
}

// The subprocesses of one stage of a chain, before any decay.
std::vector<Subprocess> expand_stage(const Process& process, const Model& model, Progress& progress) {
  if (process.incoming.size() + process.outgoing.size() > max_legs) {
    throw InputError(fmt::format("it is too large: the limit is {} particles", max_legs));
  }
  OrderLimit leading;
  std::ranges::transform(model.order_kinds, leading.weights.begin(), &Model::OrderKind::weight);
  const auto weighted = [&](const Orders& orders) {
    return std::inner_product(orders.begin(), orders.end(), leading.weights.begin(), 0);
  };

  std::vector<std::pair<int, Subprocess>> possible;
  std::vector<Subprocess> all = candidates(process, model);
  for (std::size_t i = 0; i < all.size(); ++i) {
    progress.update("finding subprocesses", static_cast<double>(i) / static_cast<double>(all.size()));
    const Diagrams diagrams(all[i], model);
    if (diagrams.empty()) continue;
    diagrams.require_few_colours(model);
    int least = leading.most;
    for (const int root : diagrams.roots) least = std::min(least, weighted(diagrams.edges[root].orders));
    possible.emplace_back(least, std::move(all[i]));
  }
  if (possible.empty()) {
    const bool filtered = !Diagrams(Subprocess{all[0].incoming, all[0].products, {}}, model).empty();
    const std::string which = process.incoming.size() == 1 ? "the decay '" + all[0].name(model) + "'" : "it";
    throw InputError(filtered ? "no diagram meets the coupling orders and restrictions of " + which
                              : which + " has no tree-level diagram");
  }

  const bool by_default = process.filter.orders.empty();
  for (const auto& [least, subprocess] : possible) leading.most = std::min(leading.most, least);
  std::vector<Subprocess> kept;
  for (auto& [least, subprocess] : possible) {
    if (by_default) subprocess.filter.orders.push_back(leading);
    if (!by_default || least == leading.most) kept.push_back(std::move(subprocess));
  }
  return kept;
}

std::vector<Subprocess> expand_chain(const Process& process, const Model& model, Progress& progress);

// Every way in which each product can decay. Where a species has as many decays listed as it has copies, each
// copy takes one; otherwise every copy takes any.
std::vector<std::vector<Product>> decay_options(const std::vector<Product>& products,
                                                const std::vector<std::vector<Subprocess>>& decays,
                                                std::vector<bool>& used) {
  std::vector<std::vector<Product>> options;
  std::map<ParticleId, std::size_t> copies_seen;
  for (const Product& product : products) {
    const auto of_this = [&](const Subprocess& decay) { return decay.incoming[0] == product.particle; };
    std::vector<std::size_t> lines;
    for (std::size_t line = 0; line < decays.size(); ++line) {
      if (std::ranges::any_of(decays[line], of_this)) lines.push_back(line);
    }
    const auto copies =
        static_cast<std::size_t>(std::ranges::count(products, product.particle, &Product::particle));
    if (lines.size() == copies) lines = {lines[copies_seen[product.particle]++]};
    std::vector<Product>& choices = options.emplace_back();
    for (const std::size_t line : lines) {
      used[line] = true;
      for (const Subprocess& decay : decays[line]) {
        if (of_this(decay)) choices.push_back({product.particle, decay.products, decay.filter});
      }
    }
    if (choices.empty()) choices.push_back(product);
  }
  return options;
}

std::vector<Subprocess> expand_chain(const Process& process, const Model& model, Progress& progress) {
  std::vector<Subprocess> undecayed = expand_stage(process, model, progress);
  if (process.decays.empty()) return undecayed;
  std::vector<std::vector<Subprocess>> decays;
  decays.reserve(process.decays.size());
  for (const Process& decay : process.decays) decays.push_back(expand_chain(decay, model, progress));

  std::vector<bool> used(decays.size());
  std::vector<Subprocess> all;
  for (const Subprocess& core : undecayed) {
    // Numbering the distinct products lets `combinations` drop those that differ only in order.
    std::vector<Product> distinct;
    std::vector<Choices> numbered;
    for (const std::vector<Product>& options : decay_options(core.products, decays, used)) {
      Choices& choices = numbered.emplace_back();
      for (const Product& option : options) {
        choices.push_back(
            static_cast<int>(std::ranges::find(distinct, option.key(), &Product::key) - distinct.begin()));
        if (choices.back() == std::ssize(distinct)) distinct.push_back(option);
      }
    }
    for (const Particles& choice : combinations(numbered, false)) {
      Subprocess& subprocess = all.emplace_back(core);
      std::ranges::transform(choice, subprocess.products.begin(),
                             [&](int number) { return distinct[number]; });
      if (subprocess.legs().size() > max_legs)
        throw InputError(fmt::format("it is too large: the limit is {} particles", max_legs));
    }
    refuse_beyond(all.size(), max_subprocesses);
  }
  for (std::size_t line = 0; line < decays.size(); ++line) {
    if (used[line]) continue;
    throw InputError(
        fmt::format("nothing is there for the decay '{}'; a decay of a decay product goes in brackets, as in "
                    "'(t > b w+, w+ > j j)'",
                    decays[line][0].name(model)));
  }
  return all;
}

}  // namespace

std::string Product::key() const {
  std::multiset<std::string> parts;
  for (const Product& product : decay) parts.insert(product.key());
  return std::accumulate(parts.begin(), parts.end(), std::to_string(particle) + "(") + ")";
}

std::vector<ParticleId> Subprocess::legs() const {
  Particles all = incoming;
  add_legs(products, all);
  return all;
}

double Subprocess::normalisation(const Model& model) const {
  double states = permutations(products);
  for (const ParticleId particle : incoming)
    states *= model[particle].helicities() * model[particle].colours();
  return 1 / states;
}

std::string Subprocess::name(const Model& model) const {
  std::string text;
  for (const ParticleId particle : incoming) text += model[particle].name + " ";
  return text + ">" + names(products, model);
}

std::vector<Subprocess> expand(const Process& process, const Model& model, Progress& progress) {
  try {
    std::vector<Subprocess> all = expand_chain(process, model, progress);
    refuse_beyond(all.size(), max_subprocesses);
    return all;
  } catch (const InputError& error) {
    throw InputError("process " + quote(process.text) + ": " + error.what());
  }
}

}  // namespace femto::generate
