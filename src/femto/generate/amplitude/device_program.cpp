#include "femto/generate/amplitude/device_program.hpp"

#include <algorithm>

namespace femto::generate {

DeviceProgram::DeviceProgram(compute::Queue& queue, const Program& program, Precision precision)
    : view_{program.layout,
            tables_.add(queue, program.externals),
            tables_.add(queue, program.momenta),
            tables_.add(queue, program.nodes),
            tables_.add(queue, program.instructions),
            tables_.add(queue, program.closings),
            tables_.add(queue, program.sectors),
            tables_.add(queue, program.target_ranges),
            tables_.add(queue, program.targets),
            tables_.add(queue, program.state_maps),
            tables_.add(queue, program.butterflies),
            tables_.add(queue, program.panels),
            tables_.add(queue, program.colour_factors),
            tables_.add(queue,
                        precision == Precision::mixed
                            ? std::vector<float>(program.colour_factors.begin(), program.colour_factors.end())
                            : std::vector<float>()),
            tables_.add(queue, program.strong_powers),
            tables_.add(queue, program.passes),
            tables_.add(queue, program.calls),
            tables_.add(queue, program.operands),
            tables_.add(queue, program.routines.levels),
            tables_.add(queue, program.routines.loads),
            tables_.add(queue, program.routines.steps),
            tables_.add(queue, program.routines.summands),
            tables_.add(queue, program.routines.outputs)},
      operations_(program.operations) {
  for (const std::vector<std::uint32_t>& level : program.levels) levels_.push_back(tables_.add(queue, level));
  queue.wait();
}

void DeviceProgram::run(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
                        Span<double> result, double fixed_alpha_s, Schedule schedule) const {
  const RunProgram whole{view_, momenta, alpha_s, fixed_alpha_s, result};
  const std::size_t point_bytes = view_.layout.size * sizeof(double);
  if (schedule == Schedule::automatic && !queue.device().is_cpu && view_.layout.outcome == Outcome::none) {
    // A large GPU runs some 10^5 threads at once. Steps cost launches, so small programs are not worth it.
    const std::size_t points_at_once = std::min(result.size(), queue.device().memory_bytes / 4 / point_bytes);
    if (points_at_once < 100'000 && operations_ > 1e5) schedule = Schedule::by_steps;
  }
  schedule == Schedule::by_steps ? run_by_steps(queue, whole) : run_by_points(queue, whole);
}

void DeviceProgram::draw_and_sum(compute::Queue& queue, Columns<const double> momenta, Span<double> outcome,
                                 Span<double> squared) const {
  run_by_points(queue, {view_, momenta, {}, 1, outcome, squared});
}

void DeviceProgram::run_by_points(compute::Queue& queue, const RunProgram& whole) const {
  constexpr double operations_per_task = 1e6;
  const compute::Launch shape{
      .count = whole.result.size(),
      .scratch_bytes =
          (view_.layout.size + (queue.device().is_cpu ? view_.layout.block_size : 0)) * sizeof(double),
      .grain = 1 + static_cast<std::size_t>(operations_per_task / (operations_ + 1))};
  view_.layout.is_general ? queue.launch(shape, RunGeneralProgram{whole}) : queue.launch(shape, whole);
}

void DeviceProgram::spin_amplitudes(compute::Queue& queue, Columns<const double> momenta,
                                    Span<const double> alpha_s, Span<const SpinSetting> settings,
                                    Span<double> closed, Columns<double> amplitudes) const {
  for (std::size_t column = 0; column < amplitudes.count(); ++column) queue.zero(amplitudes[column]);
  queue.launch({.count = closed.size(), .scratch_bytes = view_.layout.size * sizeof(double)},
               SpinAmplitudes{{view_, momenta, alpha_s, 0, closed}, settings, amplitudes});
}

void DeviceProgram::run_by_steps(compute::Queue& queue, const RunProgram& whole) const {
  using compute::row_tile;
  using Part = RunProgramStep::Part;
  const Layout& layout = view_.layout;
  const std::size_t helicities = view_.sectors.size() * layout.states, values = layout.size + helicities;
  const std::size_t amplitude_bytes = (2 * layout.colours + view_.strong_powers.size()) * sizeof(double);
  // Each of a device's queues may hold this much at once.
  const std::size_t tiles_that_fit =
      std::max<std::size_t>(queue.device().memory_bytes / 64 / (row_tile * values * sizeof(double)), 1);
  const std::size_t padded =
      row_tile * std::min(tiles_that_fit, (whole.result.size() + row_tile - 1) / row_tile);
  const auto lasting = queue.allocate<double>(padded * values);

  for (std::size_t first = 0; first < whole.result.size(); first += padded) {
    const std::size_t rows = std::min(padded, whole.result.size() - first);
    const RunProgram part{view_, whole.momenta.slice_rows(first, rows),
                          whole.alpha_s.empty() ? whole.alpha_s : whole.alpha_s.slice(first, rows),
                          whole.fixed_alpha_s, whole.result.slice(first, rows)};
    queue.launch(rows, RunProgramStep{Part::wave_functions, part, {}, lasting, padded});
    for (const auto& nodes : levels_)
      queue.launch({.count = padded * nodes.size(), .scratch_bytes = (1 + layout.work_size) * sizeof(double)},
                   RunProgramStep{Part::currents, part, nodes, lasting, padded});
    queue.launch({.count = padded * helicities, .scratch_bytes = amplitude_bytes},
                 RunProgramStep{Part::helicities, part, {}, lasting, padded});
    queue.launch(rows, RunProgramStep{Part::total, part, {}, lasting, padded});
  }
}

}  // namespace femto::generate
