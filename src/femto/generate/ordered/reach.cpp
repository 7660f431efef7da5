// A ring follows the singularities of QCD radiation and one colourless object. Sampling by rings is safe if
// the amplitude has no other peak, and if its leading-colour flows cannot all vanish where it does not.

#include "femto/generate/ordered/reach.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "femto/core/error.hpp"
#include "femto/generate/phase_space/channels.hpp"

namespace femto::generate {
namespace {

// Whether the flow is at most one string or one loop. Trees of such vertices, with no colourless line between
// coloured ones, have only the flows that a ring stands for.
bool is_one_piece(const Flow& flow) {
  int links = 0, start = Flow::none;
  for (int label = 0; label < Flow::labels; ++label) {
    if (flow.next(label) == Flow::none) continue;
    ++links;
    if (start == Flow::none || flow.previous(label) == Flow::none) start = label;
  }
  if (flow.has_junctions() || links == 0) return links == 0;
  int label = start;
  do {
    label = flow.next(label), --links;
  } while (label != start && flow.next(label) != Flow::none);
  return links == 0;
}

bool has_plain_colours(const Diagrams& diagrams, const Model& model) {
  std::set<int> vertices;
  for (const Edge& edge : diagrams.edges) {
    if (is_sextet(model[edge.particle].colour)) return false;
    for (const Branching& branching : edge.branchings) vertices.insert(branching.seating.vertex);
  }
  return std::ranges::all_of(vertices, [&](int vertex) {
    return std::ranges::all_of(model.terms(vertex), [](const VertexTerm& term) {
      return std::ranges::all_of(term.colour, is_one_piece, &ColourTensor::value_type::first);
    });
  });
}

std::optional<Singlet> singlet_of(const SubprocessGroup& group, const Model& model) {
  const Diagrams& diagrams = group.diagrams;
  Singlet singlet;
  for (int leg = 0; leg < std::ssize(diagrams.legs); ++leg)
    singlet.legs |= model[diagrams.legs[leg]].colour == Colour::singlet ? single_leg(leg) : 0;
  if (leg_count(singlet.legs) > 2 || (singlet.legs & first_legs(2)) != 0) return std::nullopt;

  for (const Edge& edge : diagrams.edges) {
    if (!diagrams.is_propagator(edge)) continue;
    const Particle& particle = model[edge.particle];
    const bool resonates = edge.is_decay || (particle.width > 0 && diagrams.is_s_channel(edge) &&
                                             can_resonate(edge, model, group.cuts, group.collision));
    if (edge.legs != singlet.legs) {
      if (resonates || particle.colour == Colour::singlet) return std::nullopt;
    } else if (!resonates) {
      singlet.has_light_line = true;
    } else if (singlet.mass == 0 || singlet.mass == particle.mass) {
      singlet.mass = particle.mass, singlet.width = particle.width;
    } else {
      return std::nullopt;
    }
  }
  // One shape cannot follow both a narrow peak and the continuum beneath it.
  constexpr double least_relative_width = 0.005;
  if (singlet.has_light_line && singlet.width < least_relative_width * singlet.mass) return std::nullopt;
  const auto joins_pair = [&](const Edge& edge) { return edge.legs == singlet.legs; };
  if (leg_count(singlet.legs) == 2 && !diagrams.without(joins_pair).empty()) return std::nullopt;
  return singlet;
}

std::optional<Singlet> singlet_if_ordered(const SubprocessGroup& group, const Model& model,
                                          bool only_if_it_pays) {
  const Diagrams& diagrams = group.diagrams;
  const Collision& collision = group.collision;
  const auto [least, most] = diagrams.strong_powers();
  if (!collision.has_pdf[0] || !collision.has_pdf[1] || collision.radiates || collision.masses[0] > 0 ||
      collision.masses[1] > 0 || least != most || least < 0 || !diagrams.squared_orders.empty() ||
      diagrams.is_polarised())
    return std::nullopt;

  int coloured = 0, jets = 0;
  for (int leg = 2; leg < collision.legs; ++leg) {
    if (model[diagrams.legs[leg]].colour == Colour::singlet) continue;
    ++coloured;
    jets += collision.masses[leg] < light_mass ? 1 : 0;
  }
  const int objects = coloured + (coloured < collision.outgoing() ? 1 : 0);
  // With fewer, the exact amplitude costs little more than an ordered one.
  constexpr int paying_jets = 3, paying_objects = 4;
  if (objects < 2 || (only_if_it_pays && (jets < paying_jets || objects < paying_objects)))
    return std::nullopt;
  // A ring takes its scales from the cuts, and would not notice a divergence.
  return has_plain_colours(diagrams, model) && is_kept_from_poles(group, model) ? singlet_of(group, model)
                                                                                : std::nullopt;
}

}  // namespace

void choose_samplers(Problem& problem, const Device& device) {
  const std::string& choice = problem.card().sampler;
  const Model& model = problem.setup.model;
  device.for_each(
      choice == "channels" ? 0 : problem.groups.size(), [&](compute::Queue& /*queue*/, std::size_t g) {
        problem.groups[g].singlet = singlet_if_ordered(problem.groups[g], model, choice == "auto");
      });
  std::ranges::stable_partition(problem.groups, [](const SubprocessGroup& group) { return !group.singlet; });
  if (choice == "ordered" && problem.channel_groups().size() == problem.groups.size()) {
    throw InputError(
        "sampler = ordered suits none of these subprocesses: it takes QCD radiation from two hadron beams, "
        "with "
        "at most one colourless particle or pair, and with cuts on every jet");
  }
  constexpr int most_gluons = 8;  // the exact amplitude of nine takes a tenth of a second
  for (const SubprocessGroup& group : problem.channel_groups()) {
    if (std::ranges::count(group.diagrams.legs, Colour::octet,
                           [&](ParticleId p) { return model[p].colour; }) > most_gluons) {
      throw InputError(
          "subprocess '" + group.name +
          "' is too large for channels, and the ordered sampler needs two hadron beams, one power of "
          "alpha_s and cuts on every jet");
    }
  }
}

}  // namespace femto::generate
