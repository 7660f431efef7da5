#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "femto/core/thread_pool.hpp"
#include "femto/generate/generator.hpp"
#include "femto/io/output_file.hpp"

namespace femto::generate {

/// Writes a Les Houches event file, version 3, formatting and compressing on all threads. The bytes depend
/// only on the events. The file appears when `commit` is called.
class LheWriter {
 public:
  LheWriter(const std::filesystem::path& file, const ThreadPool& threads) : file_(file), threads_(threads) {}

  void write_header(const RunInfo& info, const EventRequest& request);
  /// Moves from the events.
  void write(std::span<Event> events);
  void commit();

 private:
  void flush(std::size_t count);

  io::OutputFile file_;
  const ThreadPool& threads_;
  std::vector<Event> waiting_;
};

}  // namespace femto::generate
