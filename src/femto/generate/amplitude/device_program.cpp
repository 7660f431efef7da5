#include "femto/generate/amplitude/device_program.hpp"

namespace femto::generate {

DeviceProgram::DeviceProgram(compute::Queue& queue, const Program& program, Precision precision,
                             Schedule schedule)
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
  const compute::DeviceInfo& device = queue.device();
  const bool is_large = program.layout.size * sizeof(double) > device.tuning.amplitude_lone_bytes;
  if (!device.has_vector_kernels() &&
      (schedule == Schedule::automatic ? is_large : schedule == Schedule::by_groups))
    groups_.emplace(queue, tables_, program, view_);
  queue.wait();
}

void DeviceProgram::run(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
                        Span<double> result, double fixed_alpha_s) const {
  launch(queue, {view_, momenta, alpha_s, fixed_alpha_s, result});
}

void DeviceProgram::draw_and_sum(compute::Queue& queue, Columns<const double> momenta, Span<double> outcome,
                                 Span<double> squared) const {
  launch(queue, {view_, momenta, {}, 1, outcome, squared});
}

void DeviceProgram::launch(compute::Queue& queue, RunProgram whole) const {
  if (groups_) {
    const GroupPlan& plan = groups_->plan;
    whole.program = groups_->program;
    return queue.launch({.count = compute::divide_up(whole.result.size(), plan.points),
                         .scratch_bytes = plan.values() * sizeof(double),
                         .group_size = queue.device().tuning.amplitude_threads},
                        RunProgramInGroups<true>{whole, plan});
  }
  constexpr double operations_per_task = 1e6;
  const compute::Launch shape{
      .count = whole.result.size(),
      .scratch_bytes =
          (view_.layout.size + (queue.device().has_vector_kernels() ? view_.layout.block_size : 0)) *
          sizeof(double),
      .grain = 1 + static_cast<std::size_t>(operations_per_task / (operations_ + 1))};
  view_.layout.is_general ? queue.launch(shape, RunGeneralProgram{whole}) : queue.launch(shape, whole);
}

void DeviceProgram::spin_amplitudes(compute::Queue& queue, Columns<const double> momenta,
                                    Span<const double> alpha_s, Span<const SpinSetting> settings,
                                    Span<double> closed, Columns<double> amplitudes) const {
  queue.side_by_side([&] {
    for (std::size_t column = 0; column < amplitudes.count(); ++column) queue.zero(amplitudes[column]);
  });
  queue.launch({.count = closed.size(), .scratch_bytes = view_.layout.size * sizeof(double)},
               SpinAmplitudes{{view_, momenta, alpha_s, 0, closed}, settings, amplitudes});
}

}  // namespace femto::generate
