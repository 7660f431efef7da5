#include "femto/generate/output/event_writer.hpp"

#include <algorithm>

#include "femto/compute/share_out.hpp"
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
  if (frames >= 4 * workers) flush(frames / workers * workers * events_per_frame);
}

void EventWriter::commit() {
  flush(waiting_.size());
  if (!file_) return;
  file_->write(format_->footer());
  file_->commit();
}

void EventWriter::flush(std::size_t count) {
  const std::vector<std::string> frames =
      compute::share_out(device_, (count + events_per_frame - 1) / events_per_frame,
                         compute::Deliver::to_first_rank, [&](compute::Queue& /*queue*/, std::size_t frame) {
                           const std::size_t first = frame * events_per_frame;
                           const std::span events =
                               std::span(waiting_).subspan(first, std::min(events_per_frame, count - first));
                           return io::compress(codec_, format_->events(events, written_ + first));
                         });
  for (const std::string& frame : frames) file_->write_frame(frame);
  waiting_.erase(waiting_.begin(), waiting_.begin() + static_cast<std::ptrdiff_t>(count));
  written_ += count;
}

}  // namespace femto::generate
