// The clustering gives MadGraph's scales and matching weights, event by event.

#include <cmath>
#include <map>
#include <set>

#include "femto/generate/integrand/integrand.hpp"
#include "femto/io/text_file.hpp"
#include "generate/runs.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

std::string_view between(std::string_view text, const std::string& opening, const std::string& closing) {
  const std::size_t start = text.find(opening);
  if (start == std::string_view::npos) return {};
  text.remove_prefix(start + opening.size());
  return text.substr(0, text.find(closing));
}

std::vector<double> numbers_in(std::string_view text) {
  std::vector<double> numbers;
  for (const std::string_view word : split(text, " \n\"=:")) {
    if (const std::optional<double> number = parse_number(word)) numbers.push_back(*number);
  }
  return numbers;
}

// A diagram as its propagators: the legs on the side without the first, and the size of the PDG code. The
// light quarks are one species.
using Propagators = std::set<std::pair<LegSet, int>>;

void add_propagator(Propagators& diagram, LegSet legs, int pdg, LegSet all) {
  diagram.emplace(has_leg(legs, 0) ? legs ^ all : legs, std::abs(pdg) <= 4 ? 1 : std::abs(pdg));
}

// An event of MadGraph's, with a tag that names the diagram that it came from.
struct SampleEvent {
  explicit SampleEvent(std::string_view event_text) : text(event_text) {
    const std::vector<double> numbers = numbers_in(text.substr(0, text.find('<')));
    scale = numbers[3], alpha_s = numbers[5];
    for (std::size_t at = 6; at < numbers.size(); at += 13) {
      const double* line = &numbers[at];
      if (line[1] == 2) continue;
      pdgs.push_back(static_cast<int>(line[0]));
      momenta.insert(momenta.end(), {line[9], line[6], line[7], line[8]});
    }
    const std::vector<double> tag = numbers_in(between(text, "<diagram", "</diagram>"));
    is_tie = !tag.empty() && tag[1] == 1;
    for (std::size_t at = 2; at < tag.size(); at += 2) {
      add_propagator(diagram, static_cast<LegSet>(tag[at]), static_cast<int>(tag[at + 1]),
                     first_legs(static_cast<int>(pdgs.size())));
    }
  }

  std::string process(const Model& model) const {
    std::string name;
    for (std::size_t leg = 0; leg < pdgs.size(); ++leg)
      name += model[*model.find(pdgs[leg])].name + (leg == 1 ? " > " : " ");
    return name;
  }

  std::string_view text;
  double scale, alpha_s;
  std::vector<int> pdgs;
  std::vector<double> momenta;
  Propagators diagram;
  bool is_tie;
};

// One subprocess, whose integrand is taken at given points.
class GivenPoints {
 public:
  GivenPoints(const GeneratorConfig& config, const Device& device)
      : queue_(device.queue()),
        problem_(problem_of(config, device)),
        inputs_(load_qcd_inputs(queue_, problem_.setup)),
        integrand_(queue_, problem_, problem_.groups.at(0), inputs_) {}

  /// Nothing if the point is rejected.
  std::optional<Event> event_at(const SampleEvent& sample) {
    StageTimes times;
    compute::StageClock clock(queue_, times);
    const auto number = queue_.upload(std::vector<std::uint32_t>{0});
    Points points(clock, {.points = number});
    const auto fill = [&](Column name, const std::vector<double>& values) {
      const Columns<double> columns = points.add(name, values.size());
      for (std::size_t i = 0; i < values.size(); ++i) queue_.launch(1, Fill{values[i], columns[i]});
    };
    fill(Column::momenta, sample.momenta);
    fill(Column::diagram, {index_of(sample.diagram), 0.5});
    fill(Column::weight, {1, 1});
    if (!integrand_.provide(points, Column::value)) return std::nullopt;
    return integrand_.make_events(points).at(0).event;
  }

 private:
  double index_of(const Propagators& wanted) const {
    const DiagramTrees& trees = integrand_.on_device().clustering->trees();
    for (std::size_t index = 0; index < trees.size(); ++index) {
      Propagators found;
      for (const DiagramTree::Line& line : trees[index].lines) {
        if (!trees.diagrams().is_propagator(*line.edge)) continue;
        add_propagator(found, line.edge->legs, problem_.setup.model[line.edge->particle].pdg,
                       trees.diagrams().all_legs());
      }
      if (found == wanted || wanted.empty()) return static_cast<double>(index);
    }
    ADD_FAILURE() << "no such diagram";
    return 0;
  }

  compute::Queue queue_;
  Problem problem_;
  std::vector<QcdInputs> inputs_;
  Integrand integrand_;
};

void expect_close(std::span<const double> found, std::span<const double> expected, const char* what) {
  ASSERT_EQ(found.size(), expected.size()) << what;
  for (std::size_t i = 0; i < found.size(); ++i) EXPECT_NEAR(found[i] / expected[i], 1, 1e-4) << what;
}

void expect_same_matching(const Event& event, const SampleEvent& sample) {
  std::vector<double> matching_scales;
  for (const EventParticle& particle : event.particles) {
    if (particle.status == 1) matching_scales.push_back(particle.matching_scale);
  }
  expect_close(matching_scales, numbers_in(between(sample.text, "<scales", ">")), "pt_clust");
  if (between(sample.text, "<mgrwt>", "</mgrwt>").empty()) return;

  std::vector<double> emissions = numbers_in(between(sample.text, "<asrwt>", "<"));
  emissions.erase(emissions.begin());
  std::ranges::sort(emissions);
  expect_close(event.scales.emission_scales, emissions, "asrwt");
  bool records_first_scales = true;
  for (const auto& [beam, factors] :
       {std::pair{"1", event.scales.first_beam}, {"2", event.scales.second_beam}}) {
    const std::vector<double> record =
        numbers_in(between(sample.text, std::string("<pdfrwt beam=\"") + beam + "\">", "<"));
    ASSERT_EQ(factors.size(), record.at(0));
    // MadGraph may record a scale for the first PDF that it did not use, and its x is a little off.
    records_first_scales &= std::abs(factors[0].scale / record[1 + 2 * factors.size()] - 1) < 1e-4;
    for (std::size_t i = 1; i < factors.size(); ++i) {
      EXPECT_EQ(factors[i].pdg, record[1 + i]);
      EXPECT_NEAR(factors[i].x / record[1 + factors.size() + i], 1, 1e-3);
      EXPECT_NEAR(factors[i].scale / record[1 + 2 * factors.size() + i], 1, 1e-4);
    }
  }
  if (!records_first_scales) return;
  EXPECT_NEAR(event.scales.product / numbers_in(between(sample.text, "<totfact>", "<")).at(0), 1, 3e-3);
}

class ClusteringScales : public test::DeviceTest {
 protected:
  // Returns the number of events that were compared.
  std::size_t compare_folder(const std::filesystem::path& folder) {
    std::size_t compared = 0;
    for (const auto& [name, filter] : {std::pair{"default-ee", ""},
                                       {"default-eej", ""},
                                       {"default-jj", ""},
                                       {"default-tt", ""},
                                       {"default-tj", "$$ w+ w-"},
                                       {"default-vbf", "$$ w+ w- z QCD=0"},
                                       {"mlm-ee012j", ""},
                                       {"mlm-tt01j", ""}}) {
      compared += compare_file(folder / ("sample-" + std::string(name) + ".lhe.gz"), filter);
    }
    return compared;
  }

 private:
  std::size_t compare_file(const std::filesystem::path& file, const std::string& filter) {
    const std::string text = io::TextFile::read(file).text();
    const test::TemporaryFolder folder;
    GeneratorConfig config;
    config.run.read(folder.write("run", between(between(text, "<MGRunCard>", "</MG"), "[CDATA[", "]]>")));
    config.parameters.read_card(folder.write("parameters", between(text, "<slha>", "</slha>")));
    config.set("use_syst", "T");
    const Model model = config.parameters.model();

    std::map<std::string, GivenPoints> subprocesses;
    std::size_t compared = 0;
    for (std::size_t at = text.find("<event>"); at != std::string::npos; at = text.find("<event>", at + 1)) {
      const SampleEvent sample(between(std::string_view(text).substr(at), "<event>", "</event>"));
      if (sample.is_tie) continue;
      SCOPED_TRACE(file.filename().string() + std::string(sample.text));
      config.processes = {sample.process(model) + filter};
      const std::optional<Event> event =
          subprocesses.try_emplace(config.processes[0], config, device).first->second.event_at(sample);
      EXPECT_TRUE(event.has_value());
      if (!event) continue;
      EXPECT_NEAR(event->scale / sample.scale, 1, 1e-4);
      EXPECT_NEAR(event->alpha_s / sample.alpha_s, 1, 1e-4);
      if (const auto record = numbers_in(between(sample.text, "<rscale>", "<")); !record.empty()) {
        EXPECT_EQ(event->scales.strong_power, record[0]);
        EXPECT_NEAR(event->scales.renormalisation_scale / record[1], 1, 1e-4);
      }
      if (config.run.ickkw == 1) expect_same_matching(*event, sample);
      ++compared;
    }
    return compared;
  }
};
FEMTO_ON_EVERY_DEVICE(ClusteringScales);

TEST_P(ClusteringScales, AreMadGraphsInEveryEvent) {
  EXPECT_GT(compare_folder(test::data_file("generate/matching")), 120);
}

TEST_P(ClusteringScales, AreMadGraphsInTheWholeSamplesSlow) {
  const auto folder = test::reference_file("matching");
  if (!folder) GTEST_SKIP() << "FEMTO_REFERENCE_DIR is not set";
  const std::size_t compared = compare_folder(*folder);
  RecordProperty("compared", testing::PrintToString(compared));
  EXPECT_GT(compared, 1000);
}

}  // namespace
}  // namespace femto::generate
