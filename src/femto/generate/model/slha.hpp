#pragma once

// Parameter cards, in the form of the SUSY Les Houches Accord (SLHA, hep-ph/0311123).

#include <map>
#include <string>
#include <vector>

#include "femto/generate/model/theory.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {

/// What a card says, whatever the model.
struct SlhaCard {
  struct Line {
    CardEntry entry;
    std::string value;  ///< a number, `auto` or a scan
    std::string place;  ///< as `FILE:LINE: `
  };

  /// Throws `Refusal` for the lines that are not in that form, and for an entry that has two values.
  explicit SlhaCard(io::TextFile text);

  std::string name;
  std::vector<Line> lines;
  DecayTables decay_tables;
};

}  // namespace femto::generate
