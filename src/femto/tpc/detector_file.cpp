// The detector's TOML format, and the range of each value.

#include <algorithm>
#include <cmath>
#include <span>
#include <sstream>
#include <variant>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/text_file.hpp"
#include "femto/tpc/detector.hpp"

namespace femto::embedded {
std::string_view tpc_detector();
}

namespace femto::tpc {
namespace {

constexpr std::int64_t detector_format = 1;
constexpr int fewest_rows = 10;

struct Setting {
  std::string name;
  std::variant<double*, int*, bool*, std::span<double>, std::filesystem::path*> target;
  double least = 0;
  double most = 1;

  void check(double value) const {
    const bool whole = std::holds_alternative<int*>(target);
    if (value >= least && value <= most && (!whole || value == std::floor(value))) return;
    throw InputError(fmt::format("{} must be a {}number from {} to {}, not {}", name, whole ? "whole " : "",
                                 least, most, value));
  }

  void check() const {
    if (const auto* real = std::get_if<double*>(&target)) check(**real);
    if (const auto* whole = std::get_if<int*>(&target)) check(**whole);
    if (const auto* list = std::get_if<std::span<double>>(&target)) {
      for (const double value : *list) check(value);
    }
  }

  double number(const toml::node& node) const {
    const auto value = node.is_number() ? node.value<double>() : std::nullopt;
    if (!value) throw InputError(name + " needs a number");
    check(*value);
    return *value;
  }

  void assign(const toml::node& node) const {
    if (const auto* real = std::get_if<double*>(&target)) {
      **real = number(node);
    } else if (const auto* whole = std::get_if<int*>(&target)) {
      **whole = static_cast<int>(number(node));
    } else if (const auto* flag = std::get_if<bool*>(&target)) {
      if (!node.is_boolean()) throw InputError(name + " must be true or false");
      **flag = node.as_boolean()->get();
    } else if (const auto* file = std::get_if<std::filesystem::path*>(&target)) {
      if (!node.is_string()) throw InputError(name + " needs the name of a table file");
      **file = node.as_string()->get();
    } else {
      const auto values = std::get<std::span<double>>(target);
      const toml::array* const list = node.as_array();
      if (list == nullptr || list->size() != values.size())
        throw InputError(fmt::format("{} needs a list of {} numbers", name, values.size()));
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = number((*list)[i]);
    }
  }

  /// The value as TOML.
  std::string text() const {
    if (const auto* real = std::get_if<double*>(&target)) return fmt::format("{}", **real);
    if (const auto* whole = std::get_if<int*>(&target)) return fmt::format("{}", **whole);
    if (const auto* flag = std::get_if<bool*>(&target)) return fmt::format("{}", **flag);
    if (const auto* list = std::get_if<std::span<double>>(&target))
      return fmt::format("[{}]", fmt::join(*list, ", "));
    std::ostringstream quoted;
    quoted << toml::value<std::string>(std::get<std::filesystem::path*>(target)->string());
    return quoted.str();
  }
};

std::vector<Setting> settings_of(Detector& d) {
  using List = std::span<double>;
  Detector::Simulation& s = d.simulation;
  return {{"chamber.sectors", &d.sectors, 6, 120},
          {"chamber.sides", &d.sides, 1, 2},
          {"chamber.first_sector_deg", &d.first_sector_deg, -360, 360},
          {"chamber.drift_length", &d.drift_length, 5, 2000},
          {"chamber.reference_x", &d.reference_x, 1, 2000},
          {"chamber.bz_kg", &d.bz_kg, -100, 100},
          {"chamber.circular_rows", &d.circular_rows},
          {"readout.continuous", &d.readout.continuous},
          {"readout.time_bin_us", &d.readout.time_bin_us, 1e-3, 10},
          {"readout.time_bins", &d.readout.time_bins, 1, Detector::most_time_bins},
          {"readout.delay_bins", &d.readout.delay_bins, -1000, 1000},
          {"readout.mip_charge", &d.readout.mip_charge, 0, 1e5},
          {"gas.drift_velocity", &d.gas.drift_velocity, 0.01, 50},
          {"gas.radiation_length", &d.gas.radiation_length, 10, 1e12},
          {"gas.mip_energy_loss", &d.gas.mip_energy_loss, 0, 1e-3},
          {"gas.ionisation_curve", List(d.gas.ionisation_curve), 1e-12, 100},
          {"dedx.scale", &d.dedx.scale, 1e-6, 1e6},
          {"dedx.path_power", &d.dedx.path_power, 0, 1},
          {"dedx.window", List(d.dedx.window), 1, 1000},
          {"dedx.occupancy", &d.dedx.occupancy, 0, 100},
          {"calibration.pads", &d.pads_file},
          {"calibration.distortions", &d.distortions_file},
          {"errors.floor", List(d.errors.floor), 1e-6, 10},
          {"errors.angle", List(d.errors.angle), 0, 10},
          {"errors.break_length", List(d.errors.break_length), 0.01, 1000},
          {"errors.charge", List(d.errors.charge), 0, 1000},
          {"errors.width", List(d.errors.width), 0, 1000},
          {"errors.split", List(d.errors.split), 0, 10},
          {"errors.single", List(d.errors.single), 0, 10},
          {"errors.edge", List(d.errors.edge), 0, 10},
          {"errors.point", List(d.errors.point), 1e-6, 10},
          {"simulation.wall_radius", &s.wall_radius, 1, 2000},
          {"simulation.wall_radiation_lengths", &s.wall_radiation_lengths, 0, 1},
          {"simulation.wall_mip_energy_loss", &s.wall_mip_energy_loss, 0, 0.1},
          {"simulation.ionisations_per_cm", &s.ionisations_per_cm, 0.1, 200},
          {"simulation.ionisation_energy_ev", &s.ionisation_energy_ev, 1, 100},
          {"simulation.energy_per_electron_ev", &s.energy_per_electron_ev, 1, 100},
          {"simulation.diffusion", List(s.diffusion), 0, 0.2},
          {"simulation.attachment_per_us", &s.attachment_per_us, 0, 1},
          {"simulation.collection_efficiency", &s.collection_efficiency, 0.01, 1},
          {"simulation.gain", &s.gain, 1, 1e6},
          {"simulation.gain_shape", &s.gain_shape, 1, 100},
          {"simulation.counts_per_electron", &s.counts_per_electron, 1e-9, 1},
          {"simulation.peaking_time_us", &s.peaking_time_us, 1e-3, 10},
          {"simulation.noise_counts", &s.noise_counts, 0, 100},
          {"simulation.threshold_counts", &s.threshold_counts, 0.25, 1023}};
}

std::vector<Setting> settings_of(PadRow& row, const std::string& x_name) {
  return {{x_name, &row.x, 5, 2000},
          {"row_pitch", &row.pitch, 0.05, 20},
          {"pad_width", &row.pad_width, 0.01, 10},
          {"pads", &row.pads, 4, Detector::most_pads}};
}

/// From one side of the sector to the other.
double row_length(const Detector& detector, double x) {
  return detector.circular_rows ? x * detector.sector_angle() : 2 * x * std::tan(detector.sector_angle() / 2);
}

void check_row(const Detector& detector, std::size_t index) {
  PadRow row = detector.rows[index];
  for (const Setting& setting : settings_of(row, "a row's x")) setting.check();
  if (index > 0 && row.x < detector.rows[index - 1].x + 0.04)
    throw InputError(fmt::format("row {} at x = {:g} is not beyond the row before it", index, row.x));
  if (row.pads * row.pad_width > 1.0005 * row_length(detector, row.x))
    throw InputError(fmt::format("the {} pads of row {} are wider than their sector", row.pads, index));
}

// The pulse u⁴ exp(-4 u), with u = t/τ, has its mean at 5 τ/4. The threshold cuts its tail, which leaves
// ALICE's delay at 1.22 τ. In time bins, both the delay and the sum of the samples therefore grow with τ.
double peaking_bins(const Detector& detector) {
  return detector.simulation.peaking_time_us / detector.readout.time_bin_us;
}

/// In proportion to the `qtot` that one electron gives.
double electron_signal(const Detector& detector) {
  return detector.simulation.gain * detector.simulation.counts_per_electron * peaking_bins(detector);
}

class DetectorFile {
 public:
  DetectorFile(std::string name, std::string_view text) : name_(std::move(name)) {
    try {
      root_ = toml::parse(text);
    } catch (const toml::parse_error& error) {
      throw InputError(name_, error.source().begin.line, std::string(error.description()));
    }
    if (root_.empty()) throw InputError(name_, 1, "the file describes no detector");
  }

  Detector applied_to(Detector detector) const {
    const Detector base = detector;
    const std::vector<Setting> settings = settings_of(detector);
    for (const auto& [key, node] : root_) {
      const std::string name(key.str());
      if (name == "format") {
        if (node.value<std::int64_t>() != detector_format)
          fail(node, "format must be the number 1, the only one that this femto reads");
      } else if (name != "region") {
        if (!node.is_table()) assign(settings, name, node);
        for (const auto& [inner, value] : *node.as_table())
          assign(settings, name + "." + std::string(inner.str()), value);
      }
    }
    scale_inherited(base, detector);
    if (const toml::node* regions = root_.get("region")) {
      if (!regions->is_array_of_tables()) fail(*regions, "each region starts with a line [[region]]");
      detector.rows.clear();
      for (const toml::node& region : *regions->as_array()) add_region(*region.as_table(), detector);
    }
    at(root_, [&] { detector.check(); });
    for (std::filesystem::path* file : {&detector.pads_file, &detector.distortions_file}) {
      if (!file->empty()) *file = std::filesystem::path(name_).parent_path() / *file;
    }
    return detector;
  }

 private:
  /// Values in time bins or ADC counts that the file does not set hold only for the electronics of `base`.
  void scale_inherited(const Detector& base, Detector& detector) const {
    const double signal = electron_signal(detector) / electron_signal(base);
    const auto ionisation = [](const Detector& d) { return d.simulation.ionisations_per_cm * d.dedx.scale; };
    if (!root_["readout"]["delay_bins"])
      detector.readout.delay_bins *= peaking_bins(detector) / peaking_bins(base);
    if (!root_["readout"]["mip_charge"])
      detector.readout.mip_charge *= signal * (ionisation(detector) / ionisation(base));
    if (!root_["errors"]["charge"]) {
      for (double& variance : detector.errors.charge) variance *= signal;
    }
  }

  [[noreturn]] void fail(const toml::node& node, const std::string& cause) const {
    throw InputError(name_, std::max<std::size_t>(node.source().begin.line, 1), cause);
  }

  template <class Action>
  void at(const toml::node& node, Action action) const {
    try {
      action();
    } catch (const InputError& error) {
      fail(node, error.what());
    }
  }

  void assign(const std::vector<Setting>& settings, const std::string& name, const toml::node& node) const {
    std::vector<std::string> known;
    for (const Setting& setting : settings) {
      if (setting.name == name) return at(node, [&] { setting.assign(node); });
      if (setting.name.ends_with(name.substr(name.find('.') == std::string::npos ? 0 : name.find('.'))))
        fail(node, fmt::format("unknown key {}; did you mean '{}'?", quote(name), setting.name));
      known.push_back(setting.name);
    }
    fail(node, "unknown key " + quote(name) + suggest(name, known));
  }

  void add_region(const toml::table& region, Detector& detector) const {
    PadRow first{};
    int rows = 0;
    double edge_gap = 0;
    std::vector<Setting> settings = settings_of(first, "first_x");
    const Setting pads = settings.back();
    settings.push_back({"rows", &rows, 1, Detector::most_rows});
    settings.push_back({"edge_gap", &edge_gap, 0, 100});
    const toml::array* const list = region.get_as<toml::array>("pads");
    for (const auto& [key, node] : region) {
      if (&node != list) assign(settings, std::string(key.str()), node);
    }
    for (const char* key : {"first_x", "row_pitch"}) {
      if (!region.contains(key)) fail(region, fmt::format("the region needs {}", key));
    }
    if (std::ranges::count_if(std::array{"pad_width", "pads", "edge_gap"},
                              [&](const char* key) { return region.contains(key); }) != 2)
      fail(region, "the region needs two of pad_width, pads and edge_gap");
    if (list != nullptr && rows == 0) rows = static_cast<int>(list->size());
    if (rows == 0 || (list != nullptr && std::ssize(*list) != rows))
      fail(region, "the region needs rows, or a list of pads with a number for each row");
    at(region, [&] {
      for (int i = 0; i < rows; ++i) {
        PadRow row = first;
        row.x += i * row.pitch;
        const double length = row_length(detector, row.x) - 2 * edge_gap;
        if (list != nullptr) row.pads = static_cast<int>(pads.number((*list)[i]));
        if (row.pads == 0) row.pads = static_cast<int>(length / row.pad_width);
        if (row.pad_width == 0) row.pad_width = length / row.pads;
        detector.rows.push_back(row);
        check_row(detector, detector.rows.size() - 1);
      }
    });
  }

  std::string name_;
  toml::table root_;
};

}  // namespace

Detector Detector::built_in() {
  return DetectorFile("the built-in detector", embedded::tpc_detector()).applied_to({});
}

Detector Detector::read(const std::filesystem::path& file) {
  const auto text = io::TextFile::read(file);
  return DetectorFile(text.name(), text.text()).applied_to(built_in());
}

std::string Detector::to_toml(const std::filesystem::path& folder) const {
  Detector copy = *this;
  for (std::filesystem::path* file : {&copy.pads_file, &copy.distortions_file}) {
    if (!file->empty())
      *file = std::filesystem::proximate(std::filesystem::absolute(*file), folder.empty() ? "." : folder);
  }
  std::string text = fmt::format("format = {}\n", detector_format), table;
  for (const Setting& setting : settings_of(copy)) {
    const std::size_t dot = setting.name.find('.');
    if (const std::string own = setting.name.substr(0, dot); std::exchange(table, own) != own)
      text += fmt::format("\n[{}]\n", table);
    text += fmt::format("{} = {}\n", setting.name.substr(dot + 1), setting.text());
  }
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    const PadRow& row = rows[first];
    std::vector<int> pads;
    for (; end < rows.size() && rows[end].pitch == row.pitch && rows[end].pad_width == row.pad_width &&
           std::abs(rows[end].x - row.x - static_cast<double>(pads.size()) * row.pitch) < 1e-9;
         ++end)
      pads.push_back(rows[end].pads);
    text += fmt::format("\n[[region]]\nfirst_x = {}\nrow_pitch = {}\npad_width = {}\npads = [{}]\n", row.x,
                        row.pitch, row.pad_width, fmt::join(pads, ", "));
  }
  return text;
}

void Detector::check() const {
  Detector copy = *this;
  for (const Setting& setting : settings_of(copy)) setting.check();
  if (std::ssize(rows) < fewest_rows || std::ssize(rows) > most_rows)
    throw InputError(
        fmt::format("a sector needs {} to {} rows, not {}", fewest_rows, most_rows, rows.size()));
  for (std::size_t row = 0; row < rows.size(); ++row) check_row(*this, row);
  if (cm_per_bin() > 4) throw InputError("electrons may drift at most 4 cm in a time bin");
}

}  // namespace femto::tpc
