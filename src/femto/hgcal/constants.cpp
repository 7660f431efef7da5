#include "femto/hgcal/constants.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <variant>

#include <fmt/format.h>
#include <toml++/toml.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/table_reader.hpp"
#include "femto/io/text_file.hpp"

namespace femto::embedded {
std::string_view hgcal_conditions();
}

namespace femto::hgcal {
namespace {

using C = Constants;
constexpr std::int64_t format_version = 1;

struct Key {
  std::string_view name;
  std::variant<double C::*, int C::*, C::BySensor C::*, C::ByLayer C::*> member;
  double least = 1e-6;
  double most = 1e5;
  bool is_whole = false;

  void check(double value) const {
    if (value >= least && value <= most && (!is_whole || value == std::floor(value))) return;
    throw InputError(fmt::format("{} needs {}numbers from {} to {}, not {}", name, is_whole ? "whole " : "",
                                 least, most, value));
  }
};

constexpr Key condition_keys[] = {{"adc_step", &C::adc_step},
                                  {"tdc_step", &C::tdc_step},
                                  {"tdc_onset", &C::tdc_onset},
                                  {"charge_per_mip", &C::charge_per_mip, 1e-3},
                                  {"noise", &C::noise, 1e-3},  // every cut is a multiple of it
                                  {"collection_efficiency", &C::collection_efficiency, 1e-3},
                                  {"correction_em", &C::correction_em, 1e-3},
                                  {"correction_hadronic", &C::correction_hadronic, 1e-3},
                                  {"toa_step_ns", &C::toa_step_ns},
                                  {"wafer_width", &C::wafer_width, 1},
                                  {"wafer_pitch", &C::wafer_pitch, 1},
                                  {"ring_radius", &C::ring_radius, 1},
                                  {"em_layers", &C::em_layers, 1, most_section_layers, true},
                                  {"dedx_mev", &C::dedx_mev},
                                  {"z_silicon", &C::z_silicon, 1},
                                  {"z_scintillator", &C::z_scintillator, 0},
                                  {"r_min", &C::r_min, 0},
                                  {"r_max", &C::r_max, 0},
                                  {"r_120", &C::r_120, 0},
                                  {"r_200", &C::r_200, 0},
                                  {"ring_first", &C::ring_first, 0, 255, true},
                                  {"ring_last", &C::ring_last, 0, 255, true},
                                  {"first_ring_radius", &C::first_ring_radius, 0},
                                  {"rotation_deg", &C::rotation_deg, -180, 180},
                                  {"shift_y", &C::shift_y, -100, 100}};

double number(const Key& key, const toml::node& node) {
  const auto value = node.is_number() ? node.value<double>() : std::nullopt;
  if (!value) throw InputError(fmt::format("{} needs a number here", key.name));
  key.check(*value);
  return *value;
}

template <class T>
void assign(const Key& key, const toml::node& node, T& target) {
  if constexpr (std::is_arithmetic_v<T>) {
    target = static_cast<T>(number(key, node));
  } else {
    const toml::array* const list = node.as_array();
    if (list == nullptr) throw InputError(fmt::format("{} needs a list of numbers", key.name));
    if constexpr (std::is_same_v<T, C::ByLayer>) target.resize(list->size());
    if (list->size() != target.size())
      throw InputError(
          fmt::format("{} needs four numbers: for 120, 200 and 300 µm silicon, and scintillator", key.name));
    for (std::size_t i = 0; i < target.size(); ++i) target[i] = number(key, (*list)[i]);
  }
}

ChannelFactors read_channels(const std::filesystem::path& file) {
  ChannelFactors factors{.file = file};
  io::TableReader reader(file);
  using enum io::Need;
  reader.bind({{"detid", &factors.detid, needed, "", "", "detid rawid cellid"},
               {"energy_factor", &factors.energy, reader.has("noise_factor") ? optional : needed,
                "a factor on the channel's energy", "", "", "*"},
               {"noise_factor", &factors.noise, optional, "a factor on the channel's noise", "", "", "*"}});
  const std::size_t rows = reader.read_all();
  factors.energy.resize(rows, 1);
  factors.noise.resize(rows, 1);
  for (std::size_t row = 0; row < rows; ++row) {
    const auto [least, most] = std::minmax(factors.energy[row], factors.noise[row]);
    if (least < 0 || most > 1000) reader.fail(row, "a factor must be between 0 and 1000");
    if (factors.noise[row] == 0 && factors.energy[row] > 0)
      reader.fail(
          row,
          "a channel that is on needs a noise factor above 0, since its cuts are multiples of the noise");
  }
  return factors;
}

class ConditionsFile {
 public:
  explicit ConditionsFile(const io::TextFile& text) : name_(text.name()) {
    try {
      root_ = toml::parse(text.text());
    } catch (const toml::parse_error& error) {
      throw InputError(name_, error.source().begin.line, std::string(error.description()));
    }
    if (root_.empty()) throw InputError(name_, 1, "the file sets no conditions");
    if (const toml::node* format = root_.get("format");
        format != nullptr && format->value<std::int64_t>() != format_version)
      fail(*format, "format must be the number 1, the only one that this femto reads");
  }

  Constants common(Constants base) const { return apply(root_, std::move(base), {"format", "interval"}); }

  Intervals intervals() const {
    const Constants base = common(Constants::built_in());
    const toml::node* const tables = root_.get("interval");
    Intervals intervals{name_, {}};
    if (tables == nullptr) {
      intervals.list.push_back({.constants = checked(root_, base)});
      return intervals;
    }
    if (!tables->is_array_of_tables()) fail(*tables, "each interval starts with a line [[interval]]");
    for (const toml::node& node : *tables->as_array()) {
      const toml::table& table = *node.as_table();
      Intervals::Interval interval{.constants =
                                       checked(table, apply(table, base, {"first_run", "last_run"}))};
      read_run(table.get("first_run"), interval.first_run);
      read_run(table.get("last_run"), interval.last_run);
      if (interval.first_run > interval.last_run) fail(table, "first_run is above last_run");
      for (const Intervals::Interval& other : intervals.list) {
        if (interval.first_run <= other.last_run && other.first_run <= interval.last_run)
          fail(table, "this interval shares runs with an earlier one");
      }
      intervals.list.push_back(std::move(interval));
    }
    return intervals;
  }

 private:
  [[noreturn]] void fail(const toml::node& node, const std::string& cause) const {
    throw InputError(name_, node.source().begin.line, cause);
  }

  void read_run(const toml::node* node, std::int64_t& run) const {
    if (node != nullptr && !node->is_integer()) fail(*node, "a run is a whole number");
    if (node != nullptr) run = node->as_integer()->get();
  }

  Constants checked(const toml::node& table, Constants constants) const {
    try {
      constants.check();
    } catch (const InputError& error) {
      fail(table, error.what());
    }
    return constants;
  }

  Constants apply(const toml::table& table, Constants constants, std::vector<std::string> known) const {
    // Exceptions to one set of rings do not carry over to another.
    if (table.contains("ring_radius") || table.contains("ring_first")) constants.first_ring_radius.clear();
    for (const auto& [name, node] : table) {
      if (std::ranges::count(known, name.str()) > 0) continue;
      const Key* const key = std::ranges::find(condition_keys, name.str(), &Key::name);
      const toml::node& value = node;
      try {
        if (key != std::end(condition_keys)) {
          std::visit([&](auto member) { assign(*key, value, constants.*member); }, key->member);
        } else if (name == "channels") {
          if (!node.is_string()) throw InputError("channels needs the name of a table file");
          constants.channels =
              read_channels(std::filesystem::path(name_).parent_path() / node.as_string()->get());
        } else {
          for (const Key& other : condition_keys) known.emplace_back(other.name);
          throw InputError("unknown key " + quote(name.str()) + suggest(name.str(), known));
        }
      } catch (const InputError& error) {
        fail(node, error.what());
      }
    }
    return constants;
  }

  std::string name_;
  toml::table root_;
};

}  // namespace

const Constants& Constants::built_in() {
  static const Constants constants =
      ConditionsFile({"built-in", std::string(embedded::hgcal_conditions())}).common({});
  return constants;
}

void Constants::check() const {
  for (const Key& key : condition_keys) {
    std::visit(
        [&]<class T>(T C::* member) {
          if constexpr (std::is_arithmetic_v<T>) {
            key.check(this->*member);
          } else {
            const T& values = this->*member;
            for (const double value : values) key.check(value);
            const bool is_optional =
                key.name == "first_ring_radius" || key.name == "rotation_deg" || key.name == "shift_y";
            const bool any_length = key.name == "ring_radius" || (is_optional && values.empty());
            if (std::is_same_v<T, ByLayer> && !any_length && values.size() != dedx_mev.size())
              throw InputError(
                  fmt::format("{} has {} layers, but dedx_mev has {}", key.name, values.size(), layers()));
          }
        },
        key.member);
  }
  if (layers() < em_layers || layers() > em_layers + most_section_layers)
    throw InputError(fmt::format("{} layers do not fit em_layers = {}", layers(), em_layers));
  if (wafer_width > wafer_pitch) throw InputError("wafer_width is above wafer_pitch");
  if (std::ranges::adjacent_find(ring_radius, std::greater_equal{}) != ring_radius.end())
    throw InputError("ring_radius must ascend");
  for (int layer = 0; layer < layers(); ++layer) {
    if (ring_first[layer] == 0 && ring_last[layer] == 0) continue;
    if (layer < em_layers || z_scintillator[layer] == 0 || ring_first[layer] == 0 ||
        ring_first[layer] > ring_last[layer] || ring_last[layer] > static_cast<double>(ring_radius.size())) {
      throw InputError(
          fmt::format("layer {} cannot have rings {} to {}: tiles need a hadronic layer, a z and their radii",
                      layer + 1, ring_first[layer], ring_last[layer]));
    }
    const int first = static_cast<int>(ring_first[layer]);
    const double innermost = tile_radius(layer, first);
    if (innermost < 1 || (first < ring_last[layer] && innermost >= ring_radius[first]))
      throw InputError(fmt::format(
          "first_ring_radius of layer {} must be 0, or from 1 to below the next ring's radius", layer + 1));
  }
  const auto is_factor = [](float factor) { return factor >= 0 && factor <= 1000; };
  if (channels.energy.size() != channels.detid.size() || channels.noise.size() != channels.detid.size() ||
      !std::ranges::all_of(channels.energy, is_factor) || !std::ranges::all_of(channels.noise, is_factor)) {
    throw InputError("each of the channels needs two factors between 0 and 1000");
  }
}

double Constants::z(DetId id) const {
  const int layer = id.layer(em_layers, layers());
  const double distance =
      (id.is_tile() && z_scintillator.at(layer) > 0 ? z_scintillator : z_silicon).at(layer);
  return id.is_at_minus_z() ? -distance : distance;
}

LayerPlacement Constants::placement(int layer) const {
  const double angle = rotation_deg.empty() ? 0 : rotation_deg[layer] * std::numbers::pi / 180;
  return {shift_y.empty() ? 0 : shift_y[layer], std::cos(angle), std::sin(angle)};
}

double Constants::tile_radius(int layer, int ring) const {
  const bool is_moved =
      ring == ring_first[layer] && !first_ring_radius.empty() && first_ring_radius[layer] > 0;
  return is_moved ? first_ring_radius[layer] : ring_radius[ring - 1];
}

double Constants::tdc_base(int sensor) const {
  return (std::floor(tdc_onset[sensor] / adc_step[sensor]) + 1) * adc_step[sensor];
}

double Constants::gev_per_charge(int layer, int sensor) const {
  return 0.001 * dedx_mev[layer] /
         (charge_per_mip[sensor] * correction(layer, sensor) * collection_efficiency[sensor]);
}

double Constants::noise_gev(int layer, int sensor) const {
  return 0.001 * noise[sensor] / charge_per_mip[sensor] * dedx_mev[layer] / correction(layer, sensor);
}

Intervals Intervals::read(const std::filesystem::path& file) {
  return ConditionsFile(io::TextFile::read(file)).intervals();
}

const Constants& Intervals::find(std::optional<std::int64_t> run) const {
  if (!run && list.size() == 1) {
    using Runs = std::numeric_limits<std::int64_t>;
    if (list[0].first_run == Runs::min() && list[0].last_run == Runs::max()) return list[0].constants;
    throw InputError(name + " holds for some runs only; give a column 'run', or --run");
  }
  if (!run) throw InputError(name + " has several intervals; give a column 'run', or --run");
  for (const Interval& interval : list) {
    if (interval.first_run <= *run && *run <= interval.last_run) return interval.constants;
  }
  throw InputError(fmt::format("{} has no interval with run {}", name, *run));
}

}  // namespace femto::hgcal
