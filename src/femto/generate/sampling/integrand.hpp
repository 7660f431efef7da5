#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "femto/compute/table.hpp"
#include "femto/generate/amplitude/device_program.hpp"
#include "femto/generate/pdf/pdf.hpp"
#include "femto/generate/phase_space/kernels/uniform.hpp"
#include "femto/generate/sampling/problem.hpp"

namespace femto::generate {

/// The PDFs, strong couplings and scales of a run, on a device: the run's own, then those of each variation.
struct Environments {
  struct Choice {
    std::shared_ptr<const Pdf> pdf;
    std::shared_ptr<const StrongCoupling> coupling;
    ScaleChoice scales;
  };

  Environments(compute::Queue& queue, const Problem& problem);

  std::vector<Choice> choices;
};

/// A subprocess group on a device. Several threads may use it at once, each with its own queue.
class Integrand {
 public:
  Integrand(compute::Queue& queue, const Problem& problem, const SubprocessGroup& group,
            const Environments& environments);

  /// The rows that pass the cuts.
  compute::Buffer<std::uint32_t> apply_cuts(compute::Queue& queue, Columns<const double> momenta) const;
  compute::Table<Kinematics> kinematics(compute::Queue& queue, Columns<const double> momenta,
                                        std::size_t environment = 0) const;
  void square_amplitude(compute::Queue& queue, const Kinematics& kinematics, Span<double> squared) const;
  void weigh(compute::Queue& queue, const Kinematics& kinematics, double probability, bool find_poles,
             const Weights& weights) const;

  /// Draws the flavours, helicities and colour flow of accepted points, and brings them to the host as events
  /// whose weight is their signed magnitude. Of the columns, the last two are |M|^2 and that magnitude.
  std::vector<Event> make_events(compute::Queue& queue, Columns<const double> accepted,
                                 const PointKeys& keys) const;

  double operations() const { return amplitude_.operations(); }
  std::size_t table_bytes() const { return amplitude_.table_bytes(); }

 private:
  /// A program for drawing outcomes. Many groups never give an event, so it is compiled when first needed.
  struct Drawing {
    std::once_flag compiled;
    std::optional<DeviceProgram> program;
    Outcomes outcomes;
  };

  Program program_for(Outcome outcome) const;
  const Outcomes& draw(compute::Queue& queue, Outcome outcome, const Kinematics& kinematics,
                       Span<double> uniform) const;
  void weigh_variations(compute::Queue& queue, Columns<const double> accepted, Span<const double> term,
                        Columns<double> out) const;

  const Problem& problem_;
  const SubprocessGroup& group_;
  const Environments& environments_;
  compute::Constants tables_;
  Span<const Cut> cuts_;
  Span<const FlavourTerm> terms_;
  Span<const Pole> poles_;
  DeviceProgram amplitude_;
  mutable Drawing helicity_, flow_;
};

}  // namespace femto::generate
