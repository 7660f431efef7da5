#pragma once

// Parameter cards, in the form of the SUSY Les Houches Accord (SLHA, hep-ph/0311123).

#include <map>
#include <set>
#include <string>
#include <vector>

#include "femto/generate/model/theory.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {

/// What a card says in the blocks that a model reads. Spectrum generators write many more, in other forms.
struct SlhaCard {
  struct Line {
    CardEntry entry;
    std::string value;  ///< a number, `auto` or a scan
    std::string place;  ///< as `FILE:LINE: `
  };

  /// Throws `Refusal` for the lines that are not in that form, and for an entry that has two values.
  SlhaCard(io::TextFile text, const Theory& theory);

  std::string name;
  std::vector<Line> lines;
  DecayTables decay_tables;
  std::set<std::string> unused_blocks;
};

}  // namespace femto::generate
