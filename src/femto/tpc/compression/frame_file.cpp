#include "femto/tpc/compression/frame_file.hpp"

#include <algorithm>
#include <bit>
#include <set>
#include <sstream>

#include <fmt/format.h>
#include <libdeflate.h>

#include "femto/entropy/bits.hpp"
#include "femto/io/file_ledger.hpp"
#include "femto/io/text_file.hpp"

namespace femto::tpc {
namespace {

// A chunk: the mark, its kind, two numbers, the payload's size and CRC, and the CRC of all that.
constexpr std::string_view chunk_mark =
    "\x89"
    "FTF\r\n\x1a";
constexpr char header_chunk = 'H', frame_chunk = 'F', end_chunk = 'E';
constexpr std::size_t chunk_head_bytes = 40;
constexpr std::uint64_t most_microns = 1'000'000'000, most_piped_bytes = std::uint64_t{16} << 30;

std::uint32_t crc_of(std::string_view bytes) { return libdeflate_crc32(0, bytes.data(), bytes.size()); }

std::string header_bytes(const FileHeader& header) {
  const FrameFormat& format = header.format;
  entropy::BitWriter out;
  out.put(FileHeader::version, 32);
  out.put(std::bit_cast<std::uint64_t>(format.bz_kg), 64);
  for (const bool flag : {format.truncated, header.has_runs, header.has_events}) out.put(flag ? 1 : 0, 1);
  for (const std::size_t number :
       {static_cast<std::size_t>(format.rejection), std::size_t{format.sectors}, format.rows.size()})
    out.number(number);
  std::int64_t x = 0, pitch = 0, width = 0, pads = 0;
  for (const FrameFormat::Row& row : format.rows) {
    out.difference(row.x_um - std::clamp<std::int64_t>(x + pitch, 0, most_microns));
    pitch = row.x_um - std::exchange(x, row.x_um);
    out.difference(row.pad_width_um - std::exchange(width, row.pad_width_um));
    out.difference(row.pads - std::exchange(pads, row.pads));
  }
  return out.take();
}

FileHeader parse_header(entropy::BitReader& in) {
  FileHeader header;
  FrameFormat& format = header.format;
  format.bz_kg = std::bit_cast<double>(in.get(64));
  for (bool* flag : {&format.truncated, &header.has_runs, &header.has_events}) *flag = in.get(1) != 0;
  format.rejection = static_cast<Rejection>(in.number(2));
  format.sectors = static_cast<std::uint32_t>(in.number(256));
  format.rows.resize(in.number(Detector::most_rows));
  FrameFormat::Row last{};
  for (std::int64_t pitch = 0; FrameFormat::Row & row : format.rows) {
    row.x_um = static_cast<std::uint32_t>(
        in.following(std::clamp<std::int64_t>(last.x_um + pitch, 0, most_microns), most_microns));
    row.pad_width_um = static_cast<std::uint32_t>(in.following(last.pad_width_um, most_microns));
    row.pads = static_cast<std::uint32_t>(in.following(last.pads, Detector::most_pads));
    pitch = std::int64_t{row.x_um} - std::exchange(last, row).x_um;
  }
  return header;
}

std::unique_ptr<std::istream> open_seekable(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::is_regular_file(file, ignored) && io::codec_for_name(file) == io::Codec::none) {
    io::FileLedger::before_reading(file);
    auto stream = std::make_unique<std::ifstream>(file, std::ios::binary);
    if (*stream) return stream;
  }
  return std::make_unique<std::istringstream>(io::read_bytes(file, most_piped_bytes));
}

}  // namespace

std::string FrameReader::Frame::damage(const std::string& file, const std::exception& error) const {
  return fmt::format("{}: the frame of event {}, at byte {}, is damaged: {}", file, name.event, offset,
                     error.what());
}

FrameWriter::FrameWriter(const std::filesystem::path& file) : file_(file) {}

std::size_t FrameWriter::write_header(const FileHeader& header) {
  return write_chunk(header_chunk, {}, header_ = header_bytes(header));
}

std::size_t FrameWriter::write(FrameName name, std::string_view frame) {
  ++frames_;
  return write_chunk(frame_chunk, name, frame);
}

std::size_t FrameWriter::commit() {
  const std::size_t bytes = write_chunk(end_chunk, {.event = frames_}, header_);
  file_.commit();
  return bytes;
}

std::size_t FrameWriter::write_chunk(char kind, FrameName name, std::string_view payload) {
  entropy::BitWriter head;
  head.append(std::string(chunk_mark) + kind);
  head.put(name.run, 64), head.put(name.event, 64), head.put(payload.size(), 64),
      head.put(crc_of(payload), 32);
  head.put(crc_of(head.bytes()), 32);
  file_.write(head.bytes());
  file_.write(payload);
  return chunk_head_bytes + payload.size();
}

FrameReader::FrameReader(const std::filesystem::path& file, bool recover)
    : FrameReader(open_seekable(file), file.string(), recover) {}

FrameReader::FrameReader(std::unique_ptr<std::istream> stream, std::string name, bool recover)
    : stream_(std::move(stream)),
      name_(std::move(name)),
      recover_(recover),
      size_(stream_->seekg(0, std::ios::end).tellg()) {
  if (!recover && !read_at(0, chunk_mark.size()).starts_with(chunk_mark))
    throw InputError(name_ + " is not a .ftf file, or its start is damaged");
  bool is_finished = false;
  std::int64_t counted = 0;
  std::set<std::pair<std::int64_t, std::int64_t>> names;
  for (std::uint64_t offset = 0; offset < size_;) {
    const auto chunk = chunk_at(offset);
    is_finished = false;
    if (!chunk) {
      const std::uint64_t next = next_mark(offset + 1);
      report(next == size_ ? fmt::format("it is cut off or damaged after byte {}", offset)
                           : fmt::format("bytes {} to {} are damaged", offset, next));
      offset = next;
      is_finished = next == size_;  // one report is enough
      continue;
    }
    const auto& [kind, frame] = *chunk;
    offset = frame.offset + frame.size;
    if (kind == frame_chunk) {
      if (names.emplace(frame.name.run, frame.name.event).second) {
        frames_.push_back(frame), ++counted;
      } else {
        report(fmt::format("the frame at byte {} repeats event {}", frame.offset, frame.name.event));
      }
      // Bytes lost from this frame would hide the start of the next.
      if (recover && !chunk_at(offset)) offset = std::min(offset, next_mark(frame.offset));
      continue;
    }
    take_header(frame);
    is_finished = kind == end_chunk;
    if (is_finished && frame.name.event != counted)
      report(fmt::format("it has {} of its {} frames", counted, frame.name.event));
    if (is_finished) counted = 0;
  }
  if (!is_finished) report("it is cut off");
  if (!header_) throw InputError(name_ + " has no intact header, and so cannot be decoded");
}

void FrameReader::take_header(const Frame& chunk) {
  try {
    const std::string bytes = read(chunk);
    entropy::BitReader in(bytes);
    if (const auto version = in.get(32); version != FileHeader::version)
      throw InputError(fmt::format("{} has version {}, and this femto reads up to version {}", name_, version,
                                   FileHeader::version));
    if (header_ && bytes != header_bytes(*header_))
      throw InputError(name_ + " joins files with different headers");
    header_ = parse_header(in);
  } catch (const entropy::Damaged& error) {
    report(fmt::format("the header at byte {} is damaged: {}", chunk.offset, error.what()));
  }
}

void FrameReader::report(const std::string& damage) {
  if (!recover_)
    throw InputError(
        fmt::format("{}: {}; 'femto tpc decompress --recover' saves the intact frames", name_, damage));
  damage_.push_back(damage);
}

std::string FrameReader::read_at(std::uint64_t offset, std::uint64_t count) {
  std::string bytes(std::min(count, size_ - offset), '\0');
  if (!stream_->seekg(static_cast<std::streamoff>(offset)).read(bytes.data(), std::ssize(bytes)))
    throw Error("cannot read " + name_);
  return bytes;
}

std::optional<std::pair<char, FrameReader::Frame>> FrameReader::chunk_at(std::uint64_t offset) {
  const std::string head = read_at(offset, chunk_head_bytes);
  if (head.size() < chunk_head_bytes || !head.starts_with(chunk_mark)) return std::nullopt;
  entropy::BitReader in(head);
  const char kind = in.take(chunk_mark.size() + 1).back();
  const Frame frame{{static_cast<std::int64_t>(in.get(64)), static_cast<std::int64_t>(in.get(64))},
                    offset + head.size(),
                    in.get(64),
                    static_cast<std::uint32_t>(in.get(32))};
  if (in.get(32) != crc_of(std::string_view(head).substr(0, chunk_head_bytes - 4)) ||
      frame.size > size_ - frame.offset)
    return std::nullopt;
  return std::pair(kind, frame);
}

std::uint64_t FrameReader::next_mark(std::uint64_t offset) {
  constexpr std::size_t piece = 1 << 16;
  for (; offset < size_; offset += piece) {
    const std::size_t found = read_at(offset, piece + chunk_mark.size()).find(chunk_mark);
    if (found != std::string::npos) return offset + found;
  }
  return size_;
}

std::string FrameReader::read(const Frame& frame) {
  std::string bytes = read_at(frame.offset, frame.size);
  if (crc_of(bytes) != frame.crc) throw entropy::Damaged("its bytes do not have their checksum");
  return bytes;
}

}  // namespace femto::tpc
