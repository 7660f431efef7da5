#include "femto/generate/phase_space/cuts.hpp"

#include <cmath>
#include <functional>
#include <numbers>

#include "femto/core/four_vector.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/amplitude.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

using Point = std::vector<Momentum>;
enum Leg { j1 = 2, j2, b, a, lepton, antilepton, neutrino };

double pt(const Momentum& p) { return std::hypot(p.x, p.y); }
double y(const Momentum& p) { return std::atanh(p.z / p.e); }
double mass(const Momentum& p) { return std::sqrt(p.mass2()); }
double distance(const Momentum& p, const Momentum& q) {
  return std::hypot(y(p) - y(q),
                    std::remainder(std::atan2(p.y, p.x) - std::atan2(q.y, q.x), 2 * std::numbers::pi));
}

bool isolated(const Point& p, Leg first, Leg second) {
  return std::ranges::all_of(std::array{first, second}, [&](Leg leg) {
    const double r = distance(p[a], p[leg]);
    const auto inside = [&](Leg other) { return distance(p[a], p[other]) <= r ? pt(p[other]) : 0; };
    return r > 1.5 || inside(first) + inside(second) <=
                          2 * pt(p[a]) * std::pow((1 - std::cos(r)) / (1 - std::cos(1.5)), 0.5);
  });
}

// Each setting, with what it means written plainly.
const std::vector<std::pair<std::string, std::function<bool(const Point&)>>>& meanings() {
  static const std::vector<std::pair<std::string, std::function<bool(const Point&)>>> all = {
      {"ptj=60 ptbmax=150", [](auto& p) { return std::min(pt(p[j1]), pt(p[j2])) > 60 && pt(p[b]) < 150; }},
      {"etaa=1 etaamin=0.2 ea=50",
       [](auto& p) { return std::abs(y(p[a])) < 1 && std::abs(y(p[a])) > 0.2 && p[a].e > 50; }},
      {"drjj=1.5 drabmax=3",
       [](auto& p) { return distance(p[j1], p[j2]) > 1.5 && distance(p[a], p[b]) < 3; }},
      {"drbl=1",
       [](auto& p) { return std::min(distance(p[b], p[lepton]), distance(p[b], p[antilepton])) > 1; }},
      {"mmll=100 mmjjmax=300",
       [](auto& p) { return mass(p[lepton] + p[antilepton]) > 100 && mass(p[j1] + p[j2]) < 300; }},
      {"mmll=250 mmllmax=100", [](auto& p) { return std::abs(mass(p[lepton] + p[antilepton]) - 175) > 75; }},
      {"ptj1min=150 cutuse=1 ea=100", [](auto& p) { return p[a].e > 100; }},
      {"misset=70 mmnl=300",
       [](auto& p) { return pt(p[neutrino]) > 70 && mass(p[lepton] + p[antilepton] + p[neutrino]) > 300; }},
      {"ptllmin=60",
       [](auto& p) {
         return std::min({pt(p[lepton] + p[antilepton]), pt(p[lepton] + p[neutrino]),
                          pt(p[antilepton] + p[neutrino])}) > 60;
       }},
      {"xptl=120 ptj2max=80",
       [](auto& p) {
         return std::max(pt(p[lepton]), pt(p[antilepton])) > 120 && std::min(pt(p[j1]), pt(p[j2])) < 80;
       }},
      {"ptj1min=150 ptj2min=90 cutuse=1",
       [](auto& p) { return std::max(pt(p[j1]), pt(p[j2])) > 150 || std::min(pt(p[j1]), pt(p[j2])) > 90; }},
      {"ht2min=180 ihtmax=400",
       [](auto& p) { return pt(p[j1]) + pt(p[j2]) > 180 && pt(p[j1]) + pt(p[j2]) + pt(p[b]) < 400; }},
      {"xetamin=0.2 deltaeta=1",
       [](auto& p) {
         return y(p[j1]) * y(p[j2]) < 0 && std::min(std::abs(y(p[j1])), std::abs(y(p[j2]))) > 0.2 &&
                std::abs(y(p[j1]) - y(p[j2])) > 1;
       }},
      {"pt_min_pdg={5:80} mxx_min_pdg={11:90}",
       [](auto& p) { return pt(p[b]) > 80 && mass(p[lepton] + p[antilepton]) > 90; }},
      {"ptgmin=30 r0gamma=1.5 xn=0.5 epsgamma=2",
       [](auto& p) { return pt(p[a]) > 30 && isolated(p, j1, j2) && isolated(p, lepton, antilepton); }},
      {"ktdurham=40 dparameter=2 pdgs_for_merging_cut=21,2",
       [](auto& p) {
         return std::min(pt(p[j1]), pt(p[j2])) * std::min(1.0, distance(p[j1], p[j2]) / 2) > 40;
       }},
  };
  return all;
}

class CutKernel : public test::DeviceTest {};
FEMTO_ON_EVERY_DEVICE(CutKernel);

TEST_P(CutKernel, AgreesWithEachCutWrittenPlainly) {
  constexpr std::size_t rows = 500;
  compute::Queue queue = device.queue();
  const Model model = Parameters().model();
  // The cuts look only at the legs, so these need not have a diagram; the points need only the same masses.
  Diagrams diagrams(expand(parse_process("g g > g g", model), model)[0], model);
  diagrams.legs.resize(2);
  for (const std::string_view name : split("g u b a e- e+ ve")) diagrams.legs.push_back(*model.find(name));
  const auto momenta = Amplitude(device, {"u u~ > a a a a a e+ e-"}).random_points(queue, 1000, 5, 0, rows);
  std::vector<Point> points(rows, Point(9));
  for (std::size_t column = 0; column < 36; ++column) {
    const std::vector<double> values = queue.download(momenta[column]);
    for (std::size_t row = 0; row < rows; ++row)
      points[row][column / 4].*
          std::array{&Momentum::e, &Momentum::x, &Momentum::y, &Momentum::z}[column % 4] = values[row];
  }

  for (const auto& [settings, meaning] : meanings()) {
    RunCard card;
    const std::string all =
        "ptj=0 pta=0 ptl=0 etaj=-1 etaa=-1 etal=-1 drjj=0 drll=0 draj=0 drjl=0 dral=0 " + settings;
    for (const std::string_view setting : split(all))
      ASSERT_TRUE(card.set(split(setting, "=")[0], split(setting, "=")[1]));
    const Cuts cuts(card, diagrams, model);
    const auto passes = queue.allocate<std::uint32_t>(rows);
    queue.launch(rows, ApplyCuts{queue.upload(cuts.list()), momenta, passes});
    std::vector<std::uint32_t> expected(rows);
    std::ranges::transform(points, expected.begin(), meaning);
    EXPECT_EQ(queue.download(passes), expected) << settings;
    EXPECT_THAT(std::ranges::count(expected, 1), testing::AllOf(testing::Gt(20), testing::Lt(480)))
        << settings;

    // The phase space trusts these limits, so no point that passes may lie below them.
    for (std::size_t row = 0; row < rows; ++row) {
      const Point& p = points[row];
      ASSERT_TRUE(expected[row] == 0 ||
                  mass(p[j1] + p[j2]) >= cuts.least_mass(single_leg(j1) | single_leg(j2)))
          << settings;
    }
  }
}

}  // namespace
}  // namespace femto::generate
