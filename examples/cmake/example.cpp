// Events in a program of one's own, with no file in between.
#include <cstdio>

#include <femto/generate/generator.hpp>

int main() {
  try {
    const femto::generate::Generator generator(femto::Device("auto"), {.processes = {"e+ e- > mu+ mu-"}});
    int forward = 0;
    generator.generate({.events = 1000, .seed = 1}, [&](std::span<femto::generate::Event> events) {
      for (const femto::generate::Event& event : events) forward += event.particles.back().momentum.z < 0;
    });
    std::printf("%.4f pb; %d of 1000 muons follow the electron\n", generator.info().cross_section.value,
                forward);
  } catch (const femto::Error& error) {
    std::fprintf(stderr, "femto: %s\n", error.what());
    return 1;
  }
}
