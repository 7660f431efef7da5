#pragma once

#include "femto/core/text.hpp"
#include "femto/hgcal/constants.hpp"
#include "femto/io/column_names.hpp"
#include "femto/io/table_reader.hpp"

namespace femto::hgcal {

/// A table's column `run` chooses the conditions. This refuses one that contradicts `--run`, or that has only
/// been given that name to tell events apart.
inline void check_run_column(const io::TableReader& reader, const io::TableInput& input,
                             const Intervals& conditions, bool insists_on_another) {
  if (!reader.has("run")) return;
  if (insists_on_another) reader.fail_at_header("the file has a column 'run', so --run cannot be given");
  for (const std::string& renaming : input.columns) {
    const std::size_t equals = renaming.find('=');
    const std::string source = io::plain_name(renaming.substr(equals + 1));
    const io::Numbering kind = io::numbering_of(source);
    if (conditions.list.size() > 1 && io::plain_name(renaming.substr(0, equals)) == "run" &&
        (kind == io::Numbering::part_of_run || kind == io::Numbering::perhaps_event)) {
      reader.fail_at_header("the column " + quote(source) +
                            " would choose the conditions; number the events through the run instead");
    }
  }
}

}  // namespace femto::hgcal
