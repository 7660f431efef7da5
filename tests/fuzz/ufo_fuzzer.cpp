// Takes its input as the files of a UFO model, each after a line `### NAME`, and works out every vertex.

#include "femto/core/text.hpp"
#include "femto/generate/model/model.hpp"
#include "femto/generate/model/ufo/ufo_theory.hpp"
#include "fuzz.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace femto;
  generate::ModelFiles files;
  std::string* text = &files["particles.py"];
  for (const std::string_view line : split(fuzz::text_of(data, size), "\n")) {
    line.starts_with("### ") ? void(text = &files[std::string(line.substr(4))])
                             : void((*text += line) += '\n');
  }
  fuzz::is_refused([&] {
    generate::Parameters parameters;
    parameters.theory = generate::ufo::theory_of("model", files);
    parameters.complex_mass_scheme = size % 8 == 0;
    const generate::Model model = parameters.model();
    for (int vertex = 0; vertex < model.vertices().size(); ++vertex)
      fuzz::is_refused([&] { model.terms(vertex); });
    for (const generate::Particle& particle : model.particles) {
      if (particle.propagator) fuzz::is_refused([&] { particle.propagator(particle.width); });
    }
    parameters.card();
  });
  return 0;
}
