// replay_seeds TARGET FILE...: gives each file to a fuzz target once. A finding crashes, as under libFuzzer.

#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <span>
#include <vector>

#include <dlfcn.h>

int main(int argc, char** argv) {
  using Target = int(const std::uint8_t*, std::size_t);
  auto* const target = argc > 2 ? reinterpret_cast<Target*>(dlsym(RTLD_DEFAULT, argv[1])) : nullptr;
  if (target == nullptr) {
    std::cerr << "replay_seeds needs a fuzz target's name and at least one seed\n";
    return 1;
  }
  for (const char* const seed : std::span(argv + 2, argv + argc)) {
    std::cerr << seed << '\n';
    std::ifstream file(seed, std::ios::binary);
    if (!file) return 1;
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    target(bytes.data(), bytes.size());
  }
  return 0;
}
