#include "femto/cc/config.hpp"

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {

Method parse_method(std::string_view name) {
  const std::vector<std::string> known{"hf", "mbpt2", "ccd", "ccsd"};
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (to_lower(trim(name)) == known[i]) return static_cast<Method>(i);
  }
  throw InputError("the method is hf, mbpt2, ccd or ccsd, not " + quote(name) + suggest(name, known));
}

std::optional<Scheme> parse_scheme(std::string_view name) {
  const std::string word = to_lower(trim(name));
  if (word == "auto") return std::nullopt;
  if (word != "m" && word != "j") throw InputError("the scheme is auto, j or m, not " + quote(name));
  return word == "m" ? Scheme::m : Scheme::j;
}

void Config::validate() const {
  if (lambda_triples && method != Method::ccsd) throw InputError("Lambda-CCSD(T) needs the method ccsd");
  if (triples && method < Method::ccd) throw InputError("triples need the method ccd or ccsd");
  if (tolerance && !(*tolerance >= 1e-14 && *tolerance < 1))
    throw InputError("the tolerance must be at least 1e-14, and below 1");
  if (max_iterations < 1) throw InputError("at least one iteration must be allowed");
  if (diis < 0 || diis > max_diis) throw InputError(fmt::format("DIIS keeps 0 to {} steps", max_diis));
  if (!(damping >= 0 && damping < 1)) throw InputError("the damping must be at least 0, and below 1");
  if (level_shift && !(*level_shift >= 0 && *level_shift <= 1e12))
    throw InputError("the level shift must be from 0 to 1e12");
  if (checkpoint_seconds && !(*checkpoint_seconds >= 0))
    throw InputError("the time between checkpoints cannot be negative");
  if (checkpoint_seconds && checkpoint.empty())
    throw InputError("a time between checkpoints is given, but no checkpoint file");
  if (memory_bytes && !(*memory_bytes > 0)) throw InputError("the memory limit must be above 0");
}

}  // namespace femto::cc
