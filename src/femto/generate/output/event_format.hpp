#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "femto/generate/generator.hpp"

namespace femto::generate {

/// The text of one kind of event file.
class EventFormat {
 public:
  virtual ~EventFormat() = default;

  /// Comes first.
  virtual std::string header(const RunInfo& info, const EventRequest& request) = 0;
  /// Several threads may call this at once.
  virtual std::string events(std::span<const Event> events, std::uint64_t events_before) const = 0;
  virtual std::string footer() const = 0;
};

/// Les Houches events, version 3.
std::unique_ptr<EventFormat> lhe_format();

/// What the HepMC3 plug-in offers.
struct FormatPlugin {
  std::unique_ptr<EventFormat> (*make)();
};

}  // namespace femto::generate
