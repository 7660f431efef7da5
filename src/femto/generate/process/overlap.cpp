#include "femto/generate/process/overlap.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/error.hpp"
#include "femto/generate/process/chain_search.hpp"
#include "femto/generate/process/diagrams.hpp"

namespace femto::generate {
namespace {

// The products of a stage, with some of the resonances among them replaced by their own products.
struct OpenedStage {
  struct Opened {
    const Product* parent;
    std::size_t first, end;  // of its products, among `products`
  };
  std::vector<const Product*> products;
  std::vector<Opened> resonances;
};

// The first way opens nothing, and the last everything.
std::vector<OpenedStage> ways_to_open(const std::vector<Product>& products) {
  std::vector<OpenedStage> all(1);
  for (const Product& product : products) {
    std::vector<OpenedStage> ways = {{.products = {&product}}}, longer;
    for (OpenedStage& way :
         product.decay.empty() ? std::vector<OpenedStage>() : ways_to_open(product.decay)) {
      way.resonances.push_back({&product, 0, way.products.size()});
      ways.push_back(std::move(way));
    }
    for (const OpenedStage& before : all) {
      for (const OpenedStage& way : ways) {
        OpenedStage& joined = longer.emplace_back(before);
        const std::size_t shift = before.products.size();
        joined.products.insert(joined.products.end(), way.products.begin(), way.products.end());
        for (const auto& [parent, first, end] : way.resonances)
          joined.resonances.push_back({parent, first + shift, end + shift});
      }
    }
    all = std::move(longer);
  }
  return all;
}

// The resonances of an opened stage among the legs of another, where its products have the places `partners`.
ChainLines resonances_among(const OpenedStage& opened, std::span<const int> partners, std::size_t incoming) {
  ChainLines resonances;
  for (const auto& [parent, first, end] : opened.resonances) {
    LegSet legs = 0;
    for (std::size_t i = first; i < end; ++i) legs |= single_leg(static_cast<int>(incoming) + partners[i]);
    resonances.emplace(legs, parent);
  }
  return resonances;
}

bool share_events(const Subprocess& a, const Subprocess& b, const Model& model);

// A particle without a decay has them all, since the shower gives it one.
bool share_events(const Product& a, const Product& b, const Model& model) {
  if (a.particle != b.particle || !overlap(a.helicities, b.helicities)) return false;
  return a.decay.empty() || b.decay.empty() ||
         share_events(Subprocess{{a.particle}, a.decay, a.filter}, {{b.particle}, b.decay, b.filter}, model);
}

// Tries every way to go on pairing the opened stage's products with those of `stage`. `partners` has the
// places in `stage` of those that are paired so far.
bool makes(const Subprocess& stage, const OpenedStage& opened, const DiagramFilter& filter_of_opened,
           std::vector<int> partners, const Model& model) {
  if (partners.size() < opened.products.size()) {
    const Product& next = *opened.products[partners.size()];
    std::set<std::string> tried;
    for (int i = 0; i < std::ssize(stage.products); ++i) {
      if (std::ranges::count(partners, i) > 0 || !share_events(next, stage.products[i], model) ||
          !tried.insert(stage.products[i].key()).second)
        continue;
      partners.push_back(i);
      if (makes(stage, opened, filter_of_opened, partners, model)) return true;
      partners.pop_back();
    }
    return false;
  }
  Subprocess undecayed = stage;
  for (Product& product : undecayed.products) product.decay.clear();
  if (opened.resonances.empty()) undecayed.filter.narrow_to(filter_of_opened);
  return has_chain(Diagrams(undecayed, model), filter_of_opened,
                   resonances_among(opened, partners, stage.incoming.size()), model);
}

// The two have the same incoming particles. Only one of them is opened at a time.
bool share_events(const Subprocess& a, const Subprocess& b, const Model& model) {
  const auto includes = [&](const Subprocess& stage, const Subprocess& chain) {
    return std::ranges::any_of(ways_to_open(chain.products), [&](const OpenedStage& opened) {
      return opened.products.size() == stage.products.size() && makes(stage, opened, chain.filter, {}, model);
    });
  };
  return std::ranges::equal(a.incoming_helicities, b.incoming_helicities, overlap) &&
         (includes(a, b) || includes(b, a));
}

void refuse_overlapping_siblings(const Subprocess& whole, const std::vector<Product>& products,
                                 const Model& model) {
  for (auto one = products.begin(); one != products.end(); ++one) {
    if (one->decay.empty()) continue;
    for (const Product& other : std::span(products.begin(), one)) {
      if (other.particle != one->particle || other.key() == one->key() || !share_events(*one, other, model))
        continue;
      throw InputError(fmt::format("events of '{}' would be counted twice, since its two {} can decay alike",
                                   whole.name(model), model[other.particle].name));
    }
    refuse_overlapping_siblings(whole, one->decay, model);
  }
}

// Names the resonances, and says only how many stable particles each stage has.
std::string shape_of(const std::vector<Product>& products) {
  std::multiset<std::string> parts;
  for (const Product& product : products)
    parts.insert(product.decay.empty() ? "." : std::to_string(product.particle) + shape_of(product.decay));
  return fmt::format("({})", fmt::join(parts, ""));
}

std::vector<ParticleId> particles_of(const Subprocess& subprocess, const OpenedStage& opened) {
  std::vector<ParticleId> key = subprocess.incoming;
  for (const Product* product : opened.products) key.push_back(product->particle);
  std::sort(key.begin() + std::ssize(subprocess.incoming), key.end());
  return key;
}

[[noreturn]] void refuse_both(const Subprocess& a, const Subprocess& b, const Model& model) {
  throw InputError(fmt::format("events would be counted twice, since both '{}' and '{}' have them",
                               a.name(model), b.name(model)));
}

// Whether the lines of two chains fit into one tree, and can all be at their poles at once. Those of
// `t > b w+ a` and `t a, t > b w+` cannot, since one top would decay into the other.
bool can_peak_together(ChainLines all, const ChainLines& others, const Model& model) {
  all.insert(others.begin(), others.end());
  for (const auto& [legs, parent] : all) {
    LegSet covered = 0;
    double mass_inside = 0;
    // As a number, a set comes after all of its subsets, so the outermost ones are met first.
    for (auto inner = std::reverse_iterator(all.find(legs)); inner != all.rend(); ++inner) {
      if ((inner->first & legs) == 0) continue;
      if ((inner->first & ~legs) != 0) return false;
      if ((inner->first & covered) == 0) mass_inside += model[inner->second->particle].mass;
      covered |= inner->first;
    }
    if (mass_inside >= model[parent->particle].mass) return false;
  }
  return true;
}

// Whether some diagram is in both chains, which have the same legs. Tries every way to go on pairing those of
// `b` with those of `a`; `in_a` has the places of the ones that are paired so far.
bool share_a_peak(const Subprocess& a, const OpenedStage& all_of_a, const Subprocess& b,
                  const OpenedStage& all_of_b, std::vector<int> in_a, const Model& model) {
  const int count = static_cast<int>(all_of_a.products.size());
  if (std::ssize(in_a) < count) {
    const Product& next = *all_of_b.products[in_a.size()];
    // Like particles of one stage are interchangeable.
    std::set<std::pair<HelicitySet, std::size_t>> tried;
    for (int i = 0; i < count; ++i) {
      if (std::ranges::count(in_a, i) > 0 || !share_events(next, *all_of_a.products[i], model)) continue;
      const auto innermost = std::ranges::find_if(all_of_a.resonances, [&](const OpenedStage::Opened& each) {
        return std::cmp_less_equal(each.first, i) && std::cmp_less(i, each.end);
      });
      if (!tried.emplace(all_of_a.products[i]->helicities, innermost - all_of_a.resonances.begin()).second)
        continue;
      in_a.push_back(i);
      if (share_a_peak(a, all_of_a, b, all_of_b, in_a, model)) return true;
      in_a.pop_back();
    }
    return false;
  }
  std::vector<int> in_b(count), in_place(count);
  for (int i = 0; i < count; ++i) in_b[in_a[i]] = i;
  std::iota(in_place.begin(), in_place.end(), 0);
  const std::size_t incoming = a.incoming.size();
  const ChainLines of_b = resonances_among(all_of_b, in_a, incoming);
  return can_peak_together(resonances_among(all_of_a, in_place, incoming), of_b, model) &&
         has_chain(Diagrams(a, model), b.filter, of_b, model) &&
         has_chain(Diagrams(b, model), a.filter, resonances_among(all_of_a, in_b, incoming), model);
}

}  // namespace

void refuse_crossed_chains(std::span<const std::vector<Subprocess>> processes, const Model& model) {
  if (processes.size() < 2) return;
  std::map<std::vector<ParticleId>, std::vector<std::pair<const Subprocess*, std::size_t>>> by_legs;
  for (std::size_t process = 0; process < processes.size(); ++process) {
    for (const Subprocess& chain : processes[process]) {
      const OpenedStage opened = ways_to_open(chain.products).back();
      if (opened.resonances.empty()) continue;
      auto& alike = by_legs[particles_of(chain, opened)];
      for (const auto& [other, its_process] : alike) {
        if (its_process != process &&
            std::ranges::equal(chain.incoming_helicities, other->incoming_helicities, overlap) &&
            share_a_peak(chain, opened, *other, ways_to_open(other->products).back(), {}, model))
          refuse_both(*other, chain, model);
      }
      alike.emplace_back(&chain, process);
    }
  }
}

void refuse_overlapping_chains(std::span<const Subprocess* const> subprocesses, const Model& model) {
  if (std::ranges::all_of(subprocesses, [](const Subprocess* each) {
        return each->legs().size() == each->incoming.size() + each->products.size();
      }))
    return;
  std::map<std::vector<ParticleId>, std::map<std::string, std::vector<const Subprocess*>>> by_production;
  for (const Subprocess* each : subprocesses)
    by_production[particles_of(*each, ways_to_open(each->products)[0])][shape_of(each->products)].push_back(
        each);
  for (const Subprocess* chain : subprocesses) {
    refuse_overlapping_siblings(*chain, chain->products, model);
    const std::string own_shape = shape_of(chain->products);
    for (const OpenedStage& opened : ways_to_open(chain->products)) {
      const auto alike = by_production.find(particles_of(*chain, opened));
      if (alike == by_production.end()) continue;
      for (const auto& [shape, others] : alike->second) {
        // These many are modes of one chain, which overlap only if they are the same.
        if (shape == own_shape) continue;
        for (const Subprocess* other : others) {
          if (share_events(*chain, *other, model)) refuse_both(*chain, *other, model);
        }
      }
    }
  }
}

}  // namespace femto::generate
