#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/four_vector.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/amplitude.hpp"
#include "femto/generate/phase_space/kernels/physical.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {
namespace {

constexpr std::size_t max_file_bytes = std::size_t{4} << 30;

void check_point(std::size_t row, std::span<const double> point, const std::vector<Particle>& particles) {
  Momentum imbalance{};
  double energy = 0;
  for (std::size_t leg = 0; leg < particles.size(); ++leg) {
    const Momentum p{point[4 * leg], point[4 * leg + 1], point[4 * leg + 2], point[4 * leg + 3]};
    const double mass = particles[leg].mass;
    if (!is_on_shell(p, mass)) {
      throw RowError(row, fmt::format("particle {} ({}) needs an energy and a mass of {:.6g} GeV, but has "
                                      "{:.6g} and {:.6g}; the order is E px py pz",
                                      leg + 1, particles[leg].name, mass, p.e,
                                      std::copysign(std::sqrt(std::abs(p.mass2())), p.mass2())));
    }
    imbalance = leg < 2 ? imbalance + p : imbalance - p;
    energy = std::max(energy, std::abs(p.e));
  }
  const double missing = std::sqrt(imbalance.e * imbalance.e + imbalance.p2());
  if (!is_conserved(imbalance, energy * energy))
    throw RowError(row, fmt::format("momentum is not conserved: {:.6g} GeV is missing", missing));
}

}  // namespace

void check_momenta(std::span<const double> points, const std::vector<Particle>& particles) {
  const std::size_t columns = 4 * particles.size();
  for (std::size_t row = 0; row < points.size() / columns; ++row)
    check_point(row, points.subspan(row * columns, columns), particles);
}

MomentaFile::MomentaFile(const std::filesystem::path& file, const std::vector<Particle>& particles) {
  io::TextFile text = io::TextFile::read(file, max_file_bytes);
  const std::size_t columns = 4 * particles.size();
  while (text.next()) {
    const std::string_view line = strip_comment(text.line());
    const auto words = split(line, " \t,;\"");
    // Column titles may stand above the first point.
    const auto is_number = [](std::string_view word) { return parse_number(word).has_value(); };
    if (words.empty() || (lines.empty() && std::ranges::none_of(words, is_number))) continue;
    if (words.size() != columns && words.size() != columns + 1) {
      text.fail(
          fmt::format("expected {} numbers (E px py pz of {} particles, with decimal points), but found {}",
                      columns, particles.size(), words.size()));
    }
    for (std::size_t i = 0; i < columns; ++i) points.push_back(text.number(words[i]));
    try {
      check_momenta(std::span(points).last(columns), particles);
    } catch (const RowError& error) {
      text.fail(error.cause());
    }
    lines.push_back(text.line_number());
  }
  if (lines.empty()) throw InputError(text.name() + " holds no points");
}

}  // namespace femto::generate
