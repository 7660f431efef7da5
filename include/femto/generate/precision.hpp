#pragma once

namespace femto::generate {

enum class Precision {
  full,   ///< double throughout
  mixed,  ///< the colour matrix is applied in float
};

}  // namespace femto::generate
