#pragma once

// Calorimeters, thresholds and bad channels as table files; docs/pflow-channels.md has their columns. Each
// reader throws `InputError` with the file and line.

#include <filesystem>

#include "femto/io/table_writer.hpp"
#include "femto/pflow/hcal.hpp"

namespace femto::pflow {

/// The era gives the thresholds if the file has none.
ChannelMap read_channels(const std::filesystem::path& file, Era era = Era::run3);

/// In the form that `read_channels` reads. The writer is not committed.
void write_channels(const ChannelMap& map, io::TableWriter& writer);

/// Replaces the thresholds of the channels that the file lists.
void read_thresholds(const std::filesystem::path& file, ChannelMap& map);

void read_bad_channels(const std::filesystem::path& file, ChannelMap& map);

}  // namespace femto::pflow
