#include "femto/generate/output/event_writer.hpp"

#include <algorithm>

#include "femto/core/broadcast.hpp"
#include "femto/core/error.hpp"
#include "femto/core/plugin_file.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {
namespace {

constexpr std::size_t events_per_frame = 256;

std::unique_ptr<EventFormat> format_for(const std::filesystem::path& file) {
  const std::string ending = io::format_ending(file);
  if (ending == ".hepmc" || ending == ".hepmc3") {
    if (const auto* plugin = static_cast<const FormatPlugin*>(open_plugin("hepmc3"))) return plugin->make();
    throw InputError(
        "this femto was built without HepMC3; install it (Debian: libhepmc3-dev) and build again");
  }
  if (ending == ".lhe" || io::is_standard_output(file) || file.string().starts_with("/dev/"))
    return lhe_format();
  throw InputError(
      "the output's name must end in .lhe or .hepmc, which .gz, .xz or .zst may follow, unlike " +
      quote(file.string()));
}

// Sends each rank its value, and returns the one that each has sent. A rank's own does not travel.
template <class T>
std::vector<T> exchanged(const Ranks& ranks, std::vector<T> values) {
  std::vector<MessageWriter> messages(values.size());
  std::vector<std::string_view> outgoing;
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank != ranks.rank()) messages[rank](values[rank]);
    outgoing.emplace_back(messages[rank].bytes());
  }
  const std::vector<std::string> incoming = ranks.exchange(outgoing);
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (MessageReader message(incoming[rank]); rank != ranks.rank()) message(values[rank]);
  }
  return values;
}

}  // namespace

EventWriter::EventWriter(const std::filesystem::path& file, Device device)
    : device_(std::move(device)), format_(format_for(file)), codec_(io::codec_for_name(file)) {
  if (device_.ranks().rank() == 0) file_.emplace(file);
}

void EventWriter::write_header(const RunInfo& info, const EventRequest& request) {
  const std::string text = format_->header(info, request);
  if (file_) file_->write(text);
}

void EventWriter::write(std::span<Event> events) {
  std::ranges::move(events, std::back_inserter(waiting_));
  const std::size_t frames = waiting_.size() / events_per_frame, workers = device_.workers();
  flush(frames >= 4 * workers ? frames / workers * workers * events_per_frame : 0);
}

void EventWriter::commit() {
  flush(waiting_.size());
  if (!file_) return;
  file_->write(format_->footer());
  file_->commit();
}

std::vector<std::string> EventWriter::encode(const std::vector<Frame>& frames) const {
  std::vector<std::string> encoded(frames.size());
  device_.for_each(frames.size(), [&](compute::Queue& /*queue*/, std::size_t i) {
    encoded[i] = io::compress(codec_, format_->events(frames[i].events, frames[i].first));
  });
  return encoded;
}

// Formatting and compressing can take as long as generating, so the first rank lends each frame to one other.
void EventWriter::flush(std::size_t count) {
  const Ranks& ranks = device_.ranks();
  if (from_first_rank(ranks, count) == 0) return;
  const auto size = static_cast<std::size_t>(ranks.size());
  const std::size_t frames = compute::divide_up(count, events_per_frame);
  std::vector<std::vector<Frame>> dealt(size);
  for (std::size_t frame = 0; frame < frames; ++frame) {
    const std::size_t first = frame * events_per_frame;
    Frame& own = dealt[frame % size].emplace_back(Frame{written_ + first});
    std::ranges::move(std::span(waiting_).subspan(first, std::min(events_per_frame, count - first)),
                      std::back_inserter(own.events));
  }
  std::vector<std::vector<std::string>> encoded(size);
  encoded[0] = encode(exchanged(ranks, std::move(dealt))[0]);
  encoded = exchanged(ranks, std::move(encoded));
  for (std::size_t frame = 0; frame < frames; ++frame)
    file_->write_frame(encoded[frame % size][frame / size]);
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
  written_ += count;
}

}  // namespace femto::generate
