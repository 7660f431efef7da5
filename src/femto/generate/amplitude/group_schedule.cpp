#include "femto/generate/amplitude/group_schedule.hpp"

#include <algorithm>
#include <map>
#include <tuple>

namespace femto::generate {
namespace {

template <class T>
std::uint32_t end_of(const std::vector<T>& values) {
  return static_cast<std::uint32_t>(values.size());
}

std::uint32_t states_in(const Node& node) {
  return node.stride > 0 ? node.entries * form_size(node.form) / node.stride : 0;
}

/// Neighbouring threads read the same value of neighbouring states. Shared memory serves them at once only
/// from different banks, so each state gets one spare value, which makes the strides odd.
class OddStrides {
 public:
  explicit OddStrides(const std::vector<Node>& nodes) {
    for (const Node& node : nodes) {
      const std::uint32_t states = states_in(node), before = padded_.empty() ? 0 : padded_.back().shift_after;
      if (states > 1) padded_.push_back({node.offset, node.offset + states * node.stride, before + states});
    }
  }

  /// The offset must not lie in a current beyond its first state.
  void move(std::uint32_t& offset) const {
    const auto later = first_ending_after(offset);
    offset += later == padded_.begin() ? 0 : std::prev(later)->shift_after;
  }
  template <class NodeOrOperand>
  void move_current(NodeOrOperand& current) const {
    const auto own = first_ending_after(current.offset);
    if (own != padded_.end() && own->begin <= current.offset) ++current.stride;
    move(current.offset), move(current.momentum);
  }

 private:
  struct Padded {
    std::uint32_t begin, end, shift_after;
  };
  std::vector<Padded>::const_iterator first_ending_after(std::uint32_t offset) const {
    return std::ranges::upper_bound(padded_, offset, {}, &Padded::end);
  }

  std::vector<Padded> padded_;
};

/// Turns the state maps of a vertex's operands round, so that they go from the result's states to their own.
class SourceStates {
 public:
  explicit SourceStates(const std::vector<std::uint32_t>& forward) : maps(forward) {}

  void invert(std::vector<Operand*> operands) {
    std::erase_if(operands, [](const Operand* operand) { return operand->stride == 0; });  // not used
    std::uint32_t states = 1;
    for (const Operand* const operand : operands) states *= operand->states;
    for (std::size_t i = 0; i < operands.size(); ++i) {
      if (!inverse_.try_emplace(operands[i]->state_map, end_of(maps)).second) continue;
      std::vector<std::uint32_t> own(states);
      for (std::uint32_t combination = 0; combination < states; ++combination) {
        std::uint32_t digits = combination, result = 0, source = 0;
        for (std::size_t k = 0; k < operands.size(); digits /= operands[k++]->states) {
          result += maps[operands[k]->state_map + digits % operands[k]->states];
          if (k == i) source = digits % operands[k]->states;
        }
        own[result] = source;
      }
      maps.insert(maps.end(), own.begin(), own.end());
    }
    for (Operand* const operand : operands)
      operand->state_map = inverse_.at(operand->state_map), operand->states = 1;
  }

  std::vector<std::uint32_t> maps;

 private:
  std::map<std::uint32_t, std::uint32_t> inverse_;
};

void add_currents(compute::Queue& queue, compute::Constants& tables, const Program& original,
                  GroupSchedule& to) {
  const OddStrides strides(original.nodes);
  SourceStates sources(original.state_maps);
  const auto adapt = [&](const std::vector<Operand*>& operands) {
    sources.invert(operands);
    for (Operand* const operand : operands) strides.move_current(*operand);
  };
  std::vector<Instruction> instructions = original.instructions;
  for (Instruction& each : instructions) adapt({&each.a, &each.b, &each.c});
  std::vector<Operand> operands = original.operands;
  for (const Call& call : original.calls) {
    std::vector<Operand*> own;
    for (Operand& operand : std::span(operands).subspan(call.first_operand, call.routine.inputs))
      own.push_back(&operand);
    adapt(own);
  }
  std::vector<Node> nodes = original.nodes;
  for (Node& node : nodes) node.entries /= std::max(states_in(node), 1U), strides.move_current(node);
  std::vector<Closing> closings = original.closings;
  for (Closing& closing : closings) strides.move_current(closing.a), strides.move_current(closing.b);
  std::vector<MomentumSum> momenta = original.momenta;
  for (MomentumSum& sum : momenta)
    strides.move(sum.offset), strides.move(sum.first), strides.move(sum.second);
  ProgramView& program = to.program;
  for (std::uint32_t* const offset :
       {&program.layout.amplitudes, &program.layout.weights, &program.layout.work})
    strides.move(*offset);

  std::vector<CurrentState> tasks;
  std::vector<Range> levels;
  for (std::vector<std::uint32_t> level : original.levels) {
    // The threads of a warp go fastest through currents of one shape.
    std::ranges::stable_sort(level, std::greater(), [&](std::uint32_t i) {
      return std::tuple(nodes[i].instructions.end - nodes[i].instructions.begin, nodes[i].form,
                        nodes[i].amputated);
    });
    const std::uint32_t begin = end_of(tasks);
    for (const std::uint32_t node : level) {
      for (std::uint32_t state = 0; state < states_in(original.nodes[node]); ++state)
        tasks.push_back({node, state});
    }
    if (end_of(tasks) > begin) levels.push_back({begin, end_of(tasks)});
  }

  program.instructions = tables.add(queue, instructions);
  program.operands = tables.add(queue, operands);
  program.nodes = tables.add(queue, nodes);
  program.closings = tables.add(queue, closings);
  program.momenta = tables.add(queue, momenta);
  program.state_maps = tables.add(queue, sources.maps);
  to.plan.current_states = tables.add(queue, tasks);
  to.plan.levels = tables.add(queue, levels);
}

// The closing's products, each in every tile that it adds to.
std::map<std::uint32_t, std::vector<TileTerm>> terms_by_tile(const Program& program, const Closing& closing) {
  std::map<std::uint32_t, std::vector<TileTerm>> tiles;
  for (std::uint32_t pair = 0; pair < closing.a_components * closing.b_components; ++pair) {
    const std::uint32_t a = pair / closing.b_components * form_size(closing.a.form),
                        b = pair % closing.b_components * form_size(closing.b.form);
    const Range targets = program.target_ranges[closing.target_ranges + pair];
    for (std::uint32_t t = targets.begin; t < targets.end; ++t) {
      const std::uint32_t colour = program.targets[t].offset / 2;
      std::vector<TileTerm>& terms = tiles[colour / TileTerm::colours];
      if (terms.empty() || terms.back().a != a || terms.back().b != b) terms.push_back({a, b, {}});
      terms.back().factors[colour % TileTerm::colours] += program.targets[t].factor;
    }
  }
  return tiles;
}

void add_tiles(compute::Queue& queue, compute::Constants& tables, const Program& program, GroupPlan& plan) {
  std::vector<Range> tiles;
  std::vector<TileClosing> closings;
  std::vector<TileTerm> terms;
  for (const Range sector : program.sectors) {
    std::vector<std::vector<TileClosing>> by_tile(
        compute::divide_up(program.layout.colours, TileTerm::colours));
    for (std::uint32_t closing = sector.begin; closing < sector.end; ++closing) {
      for (const auto& [tile, own] : terms_by_tile(program, program.closings[closing])) {
        by_tile[tile].push_back({closing, {end_of(terms), end_of(terms) + end_of(own)}});
        terms.insert(terms.end(), own.begin(), own.end());
      }
    }
    for (const std::vector<TileClosing>& own : by_tile) {
      tiles.push_back({end_of(closings), end_of(closings) + end_of(own)});
      closings.insert(closings.end(), own.begin(), own.end());
    }
  }
  std::vector<std::uint32_t> first_factors = {0};
  for (const Panel panel : program.panels)
    first_factors.push_back(first_factors.back() + Panel::rows * panel.columns);
  plan.tiles = tables.add(queue, tiles);
  plan.tile_closings = tables.add(queue, closings);
  plan.tile_terms = tables.add(queue, terms);
  plan.first_factors = tables.add(queue, first_factors);
}

void lay_out(const ProgramView& program, const compute::DeviceInfo& device, GroupPlan& plan) {
  const Layout& layout = program.layout;
  const auto threads =
      static_cast<std::uint32_t>(std::min(device.tuning.amplitude_threads, std::size_t{256}));
  const auto budget = static_cast<std::uint32_t>(
      std::min(device.tuning.amplitude_shared_bytes, device.most_shared_bytes) / sizeof(double));
  const auto panels = static_cast<std::uint32_t>(program.panels.size()),
             helicities = static_cast<std::uint32_t>(program.sectors.size()) * layout.states;
  // The amplitudes and the routines' registers each get up to a quarter of the shared memory.
  constexpr std::uint32_t least_settings = 8, least_workers = 16, most_points = 32;
  const std::uint32_t rounds = static_cast<std::uint32_t>(
      compute::divide_up(helicities, std::max(budget / 4 / (2 * layout.colours + 1), least_settings)));
  plan.settings =
      static_cast<std::uint32_t>(compute::divide_up(std::max(helicities, 1U), std::max(rounds, 1U)));
  plan.work_size = layout.work_size > 0 ? layout.work_size | 1 : 0;
  plan.workers = std::min(std::max(budget / 4 / std::max(plan.work_size, 1U), least_workers), threads);
  plan.amplitudes = layout.work;  // which is the last of the program's own
  plan.squares = plan.amplitudes + 2 * layout.colours * plan.settings;
  plan.sums = plan.squares + panels * plan.settings;
  plan.point_size = (plan.sums + plan.settings + 2) | 1;
  plan.points = std::clamp((budget - std::min(budget, plan.workers * plan.work_size)) / plan.point_size, 1U,
                           most_points);
}

}  // namespace

GroupSchedule::GroupSchedule(compute::Queue& queue, compute::Constants& tables, const Program& original,
                             const ProgramView& view)
    : program(view) {
  add_currents(queue, tables, original, *this);
  add_tiles(queue, tables, original, plan);
  lay_out(program, queue.device(), plan);
}

}  // namespace femto::generate
