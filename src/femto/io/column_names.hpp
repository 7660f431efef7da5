#pragma once

// What a column's name says about it, in any domain.

#include <string>
#include <string_view>

namespace femto::io {

/// Lower case, with `_` for each run of spaces and hyphens.
std::string plain_name(std::string_view name);

/// A plain name without its punctuation, so that `event_id` and `EventID` are one.
std::string bare_name(std::string_view name);

/// What a column seems to number.
enum class Numbering {
  nothing,
  run,
  event,          ///< `event_id`, `evt`, `fEventNumber`, `frame`
  part_of_run,    ///< `lumi`, `spill`: each may count its events from the start
  perhaps_event,  ///< `entry`, `trigger`, `bx`: an event in one file, and a row or a label in another
  layer,
  identifier,     ///< of a row, a cell or a particle: `index`, `cellID`, `hit_no`
  perhaps_place,  ///< `channel`, `cell`: an identifier in one file, and a position in another
};

/// `name` is a plain name.
Numbering numbering_of(std::string_view name);

}  // namespace femto::io
