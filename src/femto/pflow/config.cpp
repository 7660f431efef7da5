#include "femto/pflow/config.hpp"

#include "femto/core/error.hpp"

namespace femto::pflow {

void Config::check() const {
  if (!(sigma() >= 0.01 && sigma() <= 1000))
    throw InputError("the shower's sigma must be between 0.01 and 1000 cm");
  if (max_rounds < 1 || max_rounds > 10000) throw InputError("the most rounds must be between 1 and 10000");
  if (!(stopping_tolerance >= 0 && stopping_tolerance <= 1))
    throw InputError("the stopping tolerance must be between 0 and 1");
}

}  // namespace femto::pflow
