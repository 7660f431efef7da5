#include "femto/tpc/compression/frame_table.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/entropy/bits.hpp"
#include "femto/io/table_format.hpp"
#include "femto/tpc/compression/frame_file.hpp"
#include "femto/tpc/file_columns.hpp"

namespace femto::tpc {
namespace {

class FrameTable final : public io::TableSource {
 public:
  FrameTable(const std::filesystem::path& file, const Device& device)
      : reader_(file), codec_(device, reader_.header().format) {
    header_place = file.string();
    for (const io::Column& column : columns_of(clusters_)) names.emplace_back(column.name);
    if (reader_.header().has_runs) names.emplace_back("run");
    if (reader_.header().has_events) names.emplace_back("event");
  }

  const FrameFormat& format() const { return reader_.header().format; }

  std::size_t append(const std::vector<io::Binding>& bindings, std::size_t rows) override {
    std::size_t done = 0;
    while (done < rows && (next_row_ < clusters_.size() || decode_next())) {
      const std::size_t count = std::min(rows - done, clusters_.size() - next_row_);
      for (const io::Binding& binding : bindings)
        std::visit([&](auto* values) { append_column(names[binding.column], count, *values); },
                   binding.values);
      next_row_ += count, done += count;
    }
    return done;
  }

  std::string place(std::size_t row) const override {
    return fmt::format("{}: cluster {}", header_place, row);
  }

  double fraction_read() const override {
    return static_cast<double>(next_frame_) / static_cast<double>(reader_.frames().size() + 1);
  }

 private:
  bool decode_next() {
    if (next_frame_ == reader_.frames().size()) return false;
    const FrameReader::Frame& frame = reader_.frames()[next_frame_++];
    try {
      clusters_ = codec_.decode(reader_.read(frame));
    } catch (const entropy::Damaged& error) {
      throw InputError(frame.damage(header_place, error));
    }
    name_ = frame.name, next_row_ = 0;
    return true;
  }

  template <class T>
  void append_column(const std::string& name, std::size_t count, std::vector<T>& values) const {
    if (name == "run" || name == "event")
      values.insert(values.end(), count, static_cast<T>(name == "run" ? name_.run : name_.event));
    Clusters::zip(
        [&](const char* own, const auto& column) {
          if (name == own)
            values.insert(values.end(), column.data() + next_row_, column.data() + next_row_ + count);
        },
        clusters_);
  }

  FrameReader reader_;
  FrameCodec codec_;
  FrameName name_;
  Clusters clusters_;
  std::size_t next_frame_ = 0, next_row_ = 0;
};

}  // namespace

bool is_frame_file(const std::filesystem::path& file) { return io::format_ending(file) == ".ftf"; }

io::TableInput with_frames_decoded(io::TableInput input, const Device& device, const Detector& detector) {
  if (input.in_memory || !is_frame_file(input.path)) return input;
  const auto table = std::make_shared<FrameTable>(input.path, device);
  if (!table->format().has_pads_of(detector)) {
    throw InputError(input.path.string() +
                     ": its sectors or pad rows are not the detector's; give the geometry that it was "
                     "compressed with");
  }
  constexpr double rounding = 1e-4;  // kG
  if (std::abs(table->format().bz_kg - detector.bz_kg) > rounding) {
    throw InputError(
        fmt::format("{}: its clusters were taken at {} kG, but the detector has {}; give it that field, or "
                    "decompress them first",
                    input.path.string(), table->format().bz_kg, detector.bz_kg));
  }
  input.in_memory = table;
  return input;
}

}  // namespace femto::tpc
