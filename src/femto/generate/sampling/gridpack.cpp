#include "femto/generate/sampling/gridpack.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <zlib.h>

#include "femto/core/error.hpp"
#include "femto/core/version.hpp"
#include "femto/io/codec.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {

// These names are the format: renaming a member needs a new version.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Parameters, inverse_alpha, fermi_constant, alpha_s, masses, widths,
                                   yukawa_masses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CrossSection, value, error)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shape, kind, pole, scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Cluster, first, second, mass2, least_mass, most_mass, axis, exchange_mass2)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Emission, node, pt, least_pt, most_rapidity, partner, least_distance,
                                   most_distance)

void to_json(nlohmann::json& json, const Channel& channel) {
  json = {{"core", channel.core},
          {"most_core_rapidity", channel.most_core_rapidity},
          {"clusters", std::vector(channel.clusters, channel.clusters + channel.cluster_count)},
          {"emissions", std::vector(channel.emissions, channel.emissions + channel.emission_count)},
          {"mass_order", std::vector(channel.mass_order, channel.mass_order + channel.cluster_count)}};
}

void from_json(const nlohmann::json& json, Channel& channel) {
  const nlohmann::json &clusters = json.at("clusters"), &emissions = json.at("emissions");
  if (clusters.size() + emissions.size() > Channel::max_clusters) throw InputError("a channel is too large");
  channel = {static_cast<int>(clusters.size()), static_cast<int>(emissions.size()),
             json.at("core").get<int>(), json.at("most_core_rapidity").get<double>()};
  for (int i = 0; i < channel.cluster_count; ++i)
    clusters.at(i).get_to(channel.clusters[i]), json.at("mass_order").at(i).get_to(channel.mass_order[i]);
  for (int i = 0; i < channel.emission_count; ++i) emissions.at(i).get_to(channel.emissions[i]);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Mixture, probability, channels, channel_probabilities, grids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tuning, mixtures, maximum_weight, total, by_process, mean_magnitude,
                                   nonzero_fraction, points)

namespace {

constexpr const char* format_name = "femto gridpack";
constexpr std::size_t max_bytes = std::size_t{1} << 30;

std::uint64_t pdf_checksum(const Problem& problem) {
  if (!problem.pdf) return 0;
  const std::vector<double>& values = problem.pdf->values;
  return crc32_z(0, reinterpret_cast<const Bytef*>(values.data()), values.size() * sizeof(double));
}

// Whether every node is used once, by a later cluster, an emission or the core, and every cluster draws its
// mass.
bool fits(const Channel& channel, const Collision& collision) {
  const int leaves = collision.outgoing();
  if (channel.cluster_count + channel.emission_count != leaves - 1) return false;
  if (channel.emission_count > 0 && !(collision.has_pdf[0] && collision.has_pdf[1])) return false;
  std::vector<int> used = {channel.core};
  for (const Emission& emission : std::span(channel.emissions, channel.emission_count)) {
    if (emission.partner >= 0 && std::count(used.begin() + 1, used.end(), emission.partner) == 0)
      return false;
    used.push_back(emission.node);
  }
  for (int i = 0; i < channel.cluster_count; ++i) {
    const Cluster& cluster = channel.clusters[i];
    if (std::max(cluster.first, cluster.second) >= leaves + i) return false;
    used.insert(used.end(), {cluster.first, cluster.second});
  }
  const auto counts_up = [](std::vector<int> values) {
    std::ranges::sort(values);
    return std::ranges::equal(values, std::views::iota(0, static_cast<int>(values.size())));
  };
  return counts_up(used) && counts_up({channel.mass_order, channel.mass_order + channel.cluster_count});
}

bool fits(const Mixture& mixture, const Collision& collision) {
  return !mixture.channels.empty() && mixture.channel_probabilities.size() == mixture.channels.size() &&
         mixture.grids.size() == mixture.channels.size() * collision.dimensions() * GridShape::size &&
         std::ranges::all_of(mixture.channels,
                             [&](const Channel& channel) { return fits(channel, collision); });
}

}  // namespace

std::string Gridpack::pack(const Problem& problem, const Tuning& tuning) {
  const GeneratorConfig& config = problem.config;
  nlohmann::json json = {{"format", format_name},
                         {"version", version},
                         {"written_by", femto::version()},
                         {"processes", config.processes},
                         {"parameters", config.parameters},
                         {"run_card", config.run.given()},
                         {"seed", config.seed},
                         {"mixed_precision", config.precision == Precision::mixed},
                         {"accuracy", config.accuracy},
                         {"overweight", config.overweight},
                         {"pdf_checksum", pdf_checksum(problem)},
                         {"tuning", tuning}};
  for (const SubprocessGroup& group : problem.groups) json["groups"].push_back(group.name);
  return io::compress(io::Codec::zstd, json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

Gridpack::Gridpack(const std::filesystem::path& file) : file_(file) {
  const nlohmann::json json = nlohmann::json::parse(io::read_bytes(file, max_bytes), nullptr, false);
  if (!json.is_object() || !json.contains("format") || json["format"] != format_name)
    throw InputError(file_ + " is not a femto gridpack, or is damaged");
  try {
    if (const int found = json.at("version"); found > version) {
      throw InputError(
          fmt::format("it has version {}, and this femto reads up to version {}", found, version));
    }
    json.at("processes").get_to(config_.processes);
    json.at("parameters").get_to(config_.parameters);
    for (const auto& [name, value] : json.at("run_card").items()) config_.set(name, value.get<std::string>());
    json.at("seed").get_to(config_.seed);
    config_.precision = json.at("mixed_precision").get<bool>() ? Precision::mixed : Precision::full;
    json.at("accuracy").get_to(config_.accuracy);
    json.at("overweight").get_to(config_.overweight);
    json.at("pdf_checksum").get_to(pdf_checksum_);
    json.at("groups").get_to(group_names_);
    json.at("tuning").get_to(tuning_);
  } catch (const std::exception& error) {
    throw InputError(fmt::format("cannot use the gridpack {}: {}", file_, error.what()));
  }
}

Tuning Gridpack::tuning_for(const Problem& problem) const {
  if (pdf_checksum(problem) != pdf_checksum_)
    throw InputError(
        fmt::format("the gridpack {} was tuned with another copy of the PDF {}", file_, problem.pdf_name));
  bool matches = std::ranges::equal(group_names_, problem.groups, {}, {}, &SubprocessGroup::name) &&
                 tuning_.mixtures.size() == problem.groups.size() &&
                 tuning_.by_process.size() == problem.tags.size() && tuning_.maximum_weight > 0 &&
                 tuning_.mean_magnitude > 0 && tuning_.nonzero_fraction > 0;
  for (std::size_t g = 0; matches && g < problem.groups.size(); ++g)
    matches = fits(tuning_.mixtures[g], problem.groups[g].collision);
  if (!matches)
    throw InputError(fmt::format("the gridpack {} is damaged: its grids do not fit its processes", file_));
  return tuning_;
}

}  // namespace femto::generate
