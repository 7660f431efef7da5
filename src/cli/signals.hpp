#pragma once

// How the command meets the process's surroundings: signals, and standard streams that are closed or full.

#include <string_view>

namespace femto::cli {

/// Comes first in the program. Keeps a closed standard stream's number from going to an output file, and
/// makes a broken pipe or a file-size limit fail a write, as a full disk does, rather than end the process.
void guard_standard_streams();

/// A message that cannot be written is dropped, since it is worth less than the work.
void write_to_standard_error(std::string_view text);

/// From now on Ctrl-C, a hang-up and a batch system's signals ask the work to stop, so that destructors tidy
/// up. Work that has not noticed after two seconds, or at a second request, is ended where it stands.
void catch_stop_requests();
/// Throws `Interrupted` after such a request.
void stop_if_interrupted();
/// While results that are finished go to the disk, only a second request ends the process.
void set_saving_results(bool is_saving);

}  // namespace femto::cli
