#include "femto/generate/amplitude/device_program.hpp"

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
            tables_.add(queue, program.passes)},
      operations_(program.operations) {
  queue.wait();
}

void DeviceProgram::run(compute::Queue& queue, Columns<const double> momenta, Span<const double> alpha_s,
                        Span<double> result, double fixed_alpha_s) const {
  constexpr double operations_per_task = 1e6;
  queue.launch({.count = result.size(),
                .scratch_bytes = view_.layout.size * sizeof(double),
                .grain = 1 + static_cast<std::size_t>(operations_per_task / (operations_ + 1))},
               RunProgram{view_, momenta, alpha_s, fixed_alpha_s, result});
}

}  // namespace femto::generate
