#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "femto/generate/output/event_format.hpp"
#include "femto/io/output_file.hpp"

namespace femto::generate {

/// Writes an event file, formatting and compressing on all threads and ranks. Every rank makes the same
/// calls, but only the first brings events and has the file, which appears when `commit` is called. The bytes
/// depend only on the events.
class EventWriter {
 public:
  /// The name ends in `.lhe`, `.hepmc` or `.hepmc3`, which a compression's ending may follow. Standard
  /// output (`-`) or a device gets LHE.
  EventWriter(const std::filesystem::path& file, Device device);

  void write_header(const RunInfo& info, const EventRequest& request);
  /// Moves from the events.
  void write(std::span<Event> events);
  void commit();

 private:
  /// Consecutive events that are formatted and compressed as one.
  struct Frame {
    std::uint64_t first = 0;
    std::vector<Event> events;
    friend void transfer(auto& message, Frame& frame) { message(frame.first, frame.events); }
  };

  void flush(std::size_t count);
  std::vector<std::string> encode(const std::vector<Frame>& frames) const;

  Device device_;
  std::unique_ptr<EventFormat> format_;
  io::Codec codec_;
  std::optional<io::OutputFile> file_;
  std::vector<Event> waiting_;
  std::uint64_t written_ = 0;
};

}  // namespace femto::generate
