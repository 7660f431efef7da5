#include "cc/models.hpp"
#include "femto/cc/equations/checkpoint_file.hpp"
#include "femto/io/text_file.hpp"

namespace femto::cc {
namespace {

// Stops the work at a task's given fraction.
struct Stopper : Progress {
  Stopper(std::string_view name, double at) : task(name), fraction(at) {}
  void update(std::string_view name, double done) override {
    if (name == task && done >= fraction) throw Interrupted();
  }
  void note(std::string_view text) override { iterations += text.starts_with("iteration"); }

  std::string_view task;
  double fraction;
  std::size_t iterations = 0;
};

class Resuming : public test::DeviceTest {
 protected:
  test::TemporaryFolder folder;
  Config config{.triples = true, .diis = 4, .checkpoint = folder.path() / "state", .checkpoint_seconds = 0};
  Hamiltonian hamiltonian = random_hamiltonian(11, 5, 2, true);
};

TEST_P(Resuming, ChangesNoBitAndRepeatsOneIteration) {
  const Result whole = Solver(device, {.triples = true, .diis = 4}).solve(hamiltonian);
  const Solver solver(device, config);
  Stopper first("iterations", 0.6), second("triples", 0.05), third("nothing", 0);
  EXPECT_THROW(solver.solve(hamiltonian, first), Interrupted);
  EXPECT_GT(first.iterations, 4U);
  EXPECT_THROW(solver.solve(hamiltonian, second), Interrupted);
  EXPECT_EQ(first.iterations + second.iterations, whole.history.size());
  EXPECT_GT(CheckpointReader(config.checkpoint).header().triples.done, 0U);
  const Result resumed = solver.solve(hamiltonian, third);
  EXPECT_EQ(third.iterations, 1U);
  EXPECT_EQ(resumed.history.size(), whole.history.size());
  EXPECT_EQ(resumed.de_cc, whole.de_cc);
  EXPECT_EQ(resumed.de_t, whole.de_t);
}

TEST_P(Resuming, ATighterToleranceRedoesTheTriples) {
  const double exact = Solver(device, {.triples = true}).solve(hamiltonian).de_t.value();
  config.tolerance = 1e-2;
  EXPECT_GT(std::abs(Solver(device, config).solve(hamiltonian).de_t.value() - exact), 1e-8);
  config.tolerance.reset();
  config.diis = 2;
  EXPECT_NEAR(Solver(device, config).solve(hamiltonian).de_t.value(), exact, 1e-10);
}

TEST_P(Resuming, ANucleusChangesNoBitInAnyStep) {
  const Interaction force = random_interaction(1, 2);
  const Nucleus nucleus{.z = 2, .n = 6};
  config.lambda_triples = true;
  const Result whole =
      Solver(device, {.triples = true, .diis = 4, .lambda_triples = true}).solve(force, nucleus);
  const Solver solver(device, config);
  for (Stopper stopper : {Stopper("iterations", 0.5), {"triples", 0.4}, {"Lambda iterations", 0.5}})
    EXPECT_THROW(solver.solve(force, nucleus, stopper), Interrupted);
  const Result resumed = solver.solve(force, nucleus);
  EXPECT_EQ(resumed.history.size(), whole.history.size());
  EXPECT_EQ(std::tie(resumed.de_cc, resumed.de_t, resumed.de_lambda_t),
            std::tie(whole.de_cc, whole.de_t, whole.de_lambda_t));
  EXPECT_THAT(test::input_error([&] { solver.solve(random_interaction(1, 3), nucleus); }),
              testing::HasSubstr("another Hamiltonian"));
}

FEMTO_ON_EVERY_DEVICE(Resuming);

TEST(Checkpoint, AnyDamageIsNoticedAndTheFileIsLeftAlone) {
  const test::TemporaryFolder folder;
  const Solver solver(Device("cpu"), {.diis = 2, .checkpoint = folder.path() / "state"});
  solver.solve(Pairing{3, 2, 0.5});
  const std::string whole = io::read_bytes(folder.path() / "state", 1 << 20);
  const auto error = [&](const std::string& bytes, double g = 0.5) {
    const auto file = folder.write("state", bytes);
    std::string message = test::input_error([&] { solver.solve(Pairing{3, 2, g}); });
    EXPECT_EQ(io::read_bytes(file, 1 << 20), bytes);
    return message;
  };
  EXPECT_THAT(error(whole, 0.5001), testing::HasSubstr("another Hamiltonian"));
  EXPECT_THAT(error(std::string(whole).replace(20, 1, "\3")), testing::HasSubstr("version 3"));
  for (std::size_t at = 1; at < whole.size(); at += 3) {
    std::string flipped = whole;
    flipped[at] ^= 4;
    EXPECT_THAT(error(flipped), testing::HasSubstr("checkpoint")) << at;
    EXPECT_THAT(error(whole.substr(0, at)), testing::HasSubstr("checkpoint")) << at;
  }
}

}  // namespace
}  // namespace femto::cc
