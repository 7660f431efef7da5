#include "femto/generate/model/ufo/names.hpp"

#include <algorithm>

#include "femto/core/text.hpp"

namespace femto::generate::ufo {
namespace {

constexpr std::string_view usual_names =
    "1 d 2 u 3 s 4 c 5 b 6 t 11 e- 12 ve 13 mu- 14 vm 15 ta- 16 vt 21 g 22 a 23 z 24 w+ 35 h2 36 h3 37 h+ "
    "1000001 dl 1000002 ul 1000003 sl 1000004 cl 1000005 b1 1000006 t1 "
    "2000001 dr 2000002 ur 2000003 sr 2000004 cr 2000005 b2 2000006 t2 "
    "1000011 el- 1000012 sve 1000013 mul- 1000014 svm 1000015 ta1- 1000016 svt "
    "2000011 er- 2000013 mur- 2000015 ta2- "
    "1000021 go 1000022 n1 1000023 n2 1000025 n3 1000035 n4 1000024 x1+ 1000037 x2+";

std::string conjugate_name(std::string name) {
  if (!name.ends_with('+') && !name.ends_with('-')) return name + "~";
  name.back() = name.back() == '+' ? '-' : '+';
  return name;
}

}  // namespace

void settle_names(Model& model, bool own_names) {
  std::map<std::string, int> uses;
  for (const Particle& particle : model.particles) ++uses[to_lower(particle.name)];
  for (Particle& particle : model.particles) {
    if (uses[to_lower(particle.name)] == 1) particle.name = to_lower(particle.name);
  }
  std::map<ParticleId, std::string> wanted;
  const std::vector<std::string_view> words = split(own_names ? "" : usual_names);
  for (std::size_t i = 0; i < words.size(); i += 2) {
    const std::optional<ParticleId> id = model.find(static_cast<int>(*parse_integer(words[i])));
    if (!id) continue;
    wanted[model[*id].anti] = conjugate_name(std::string(words[i + 1]));
    wanted[*id] = words[i + 1];
  }
  // A name stays with a particle that has no other to go to.
  const auto is_taken = [&](const auto& renaming) {
    const std::optional<ParticleId> holder = model.find(renaming.second);
    return holder && !wanted.contains(*holder);
  };
  while (std::erase_if(wanted, is_taken) > 0) continue;
  for (const auto& [id, name] : wanted)
    model.other_names.emplace(std::exchange(model.particles[id].name, name), id);
  if (const auto higgs = model.find(25); higgs && !own_names) model.other_names.emplace("h", *higgs);
}

}  // namespace femto::generate::ufo
