#pragma once

#include <complex>
#include <span>
#include <string_view>

#include "femto/generate/model/colour.hpp"

namespace femto::generate::ufo {

/// A vertex's colour factor: a real tensor times a power of i.
struct ColourFactor {
  struct Leg {
    Colour colour;  ///< as it enters the vertex
    int slot;
  };

  /// Of a text such as `f(-1,1,2)*T(-1,4,3)`. Throws `InputError` with the cause.
  ColourFactor(std::string_view text, std::span<const Leg> legs);

  ColourTensor tensor = {{Flow(), 1}};
  std::complex<double> phase = 1;
};

}  // namespace femto::generate::ufo
