#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/compute/table.hpp"
#include "femto/core/progress.hpp"
#include "femto/generate/model/parameters.hpp"
#include "femto/generate/model/particle.hpp"
#include "femto/generate/precision.hpp"

namespace femto::generate {

struct AmplitudeConfig {
  std::string process;    ///< between single particles, such as `g g > t t~ g`
  Parameters parameters;  ///< the widths are used exactly as set
  Precision precision = Precision::full;
};

/// |M|^2 of one process at tree level: summed over helicities and exact colours, averaged over the incoming
/// ones, and divided by the permutations of identical outgoing particles.
class Amplitude {
 public:
  Amplitude(const Device& device, const AmplitudeConfig& config, Progress& progress = Progress::silent());

  /// In the order of the momenta.
  const std::vector<Particle>& particles() const;
  double diagram_count() const;
  /// A number of points that keeps the device busy for a fraction of a second.
  std::size_t points_per_batch() const;

  /// For points given one after another, each as E, px, py, pz in GeV of every particle in turn.
  std::vector<double> operator()(std::span<const double> points,
                                 Progress& progress = Progress::silent()) const;

  /// The same into the caller's array. `alpha_s` is empty, or has a value for each point in place of the
  /// parameters' own.
  void evaluate(std::span<const double> points, std::span<const double> alpha_s, std::span<double> squared,
                Progress& progress = Progress::silent()) const;

  /// The same for a table on the device, with a column for each of those numbers. It only queues the work.
  void operator()(compute::Queue& queue, compute::Columns<const double> momenta,
                  compute::Span<double> squared, compute::Span<const double> alpha_s = {}) const;
  /// `check_momenta` for such a table, with any values of alpha_s. Only a row that fails comes to the host.
  void check(compute::Queue& queue, compute::Columns<const double> momenta,
             compute::Span<const double> alpha_s = {}) const;

  /// Points `first` to `first + count` of a sequence spread over the phase space at this collision energy.
  compute::Matrix<double> random_points(compute::Queue& queue, double energy, std::uint64_t seed,
                                        std::uint64_t first, std::size_t count) const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Throws `RowError` for the first point that does not conserve momentum or has a particle off its shell.
void check_momenta(std::span<const double> points, const std::vector<Particle>& particles);

/// The points of a text file, for `Amplitude::operator()`, with the line of each.
struct MomentaFile {
  /// Checks that each point conserves momentum and has its particles on shell.
  MomentaFile(const std::filesystem::path& file, const std::vector<Particle>& particles);

  std::vector<double> points;
  std::vector<std::size_t> lines;
};

}  // namespace femto::generate
