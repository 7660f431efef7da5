#include "femto/cc/equations/checkpoint_file.hpp"

#include <bit>
#include <cmath>

#include <fmt/format.h>
#include <libdeflate.h>

#include "femto/cc/config.hpp"
#include "femto/core/message.hpp"

namespace femto::cc {
namespace {

static_assert(std::endian::native == std::endian::little, "checkpoints hold numbers as memory does");
static_assert(sizeof(Fingerprint) == 48 && sizeof(TriplesProgress) == 16 && sizeof(Iteration) == 24,
              "a checkpoint with other fields needs a new version");

constexpr std::string_view checkpoint_mark = "femto cc checkpoint\n";
constexpr std::size_t fixed_header_bytes = 72, max_header_bytes = std::size_t{1} << 30;

template <class T>
std::string bytes_of_value(T value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string checksum_of(std::string_view bytes) {
  return bytes_of_value<std::uint32_t>(libdeflate_crc32(0, bytes.data(), bytes.size()));
}

}  // namespace

std::string CheckpointHeader::bytes() const {
  std::string all = bytes_of_value(problem) + bytes_of_value(triples) + bytes_of_value(kept_steps);
  for (const Iteration& iteration : history) all += bytes_of_value(iteration);
  return all;
}

CheckpointHeader CheckpointHeader::parse(std::string_view bytes) {
  if (bytes.size() < fixed_header_bytes || (bytes.size() - fixed_header_bytes) % sizeof(Iteration) != 0)
    throw InputError("the checkpoint's header has a wrong size");
  CheckpointHeader header;
  MessageReader message(bytes);
  message(header.problem, header.triples, header.kept_steps);
  while (!message.bytes().empty()) message(header.history.emplace_back());
  if (header.kept_steps >= Config::max_diis || !std::isfinite(header.triples.sum))
    throw InputError("the checkpoint's header has impossible values");
  return header;
}

CheckpointWriter::CheckpointWriter(const std::filesystem::path& file, const CheckpointHeader& header)
    : file_(file) {
  file_.write(checkpoint_mark);
  file_.write(bytes_of_value<std::uint32_t>(header.scheme == Scheme::m ? 1 : 2));
  write(header.bytes());
}

void CheckpointWriter::write(std::string_view array) {
  file_.write(bytes_of_value<std::uint64_t>(array.size()));
  file_.write(array);
  file_.write(checksum_of(array));
}

CheckpointReader::CheckpointReader(const std::filesystem::path& file) : file_(file) {
  std::string mark(checkpoint_mark.size(), '\0');
  file_.read(mark);
  if (mark != checkpoint_mark) file_.fail("it is not a coupled-cluster checkpoint");
  std::uint32_t version = 0;
  MessageReader{take(sizeof version)}(version);
  if (version != 1 && version != 2)
    file_.fail(
        fmt::format("it is a checkpoint of version {}, and this femto reads versions 1 and 2", version));
  const std::string bytes = section(0, max_header_bytes);
  try {
    header_ = CheckpointHeader::parse(bytes);
  } catch (const InputError& error) {
    file_.fail(error.what());
  }
  header_.scheme = version == 1 ? Scheme::m : Scheme::j;
}

// The memory grows with what the file has, and not with what it claims.
std::string CheckpointReader::take(std::size_t size) {
  std::string bytes;
  while (bytes.size() < size) {
    const std::size_t more = std::min<std::size_t>(size - bytes.size(), 1 << 20);
    bytes.resize(bytes.size() + more);
    if (file_.read(std::span(bytes).last(more)) != more) file_.fail("the checkpoint is cut off");
  }
  return bytes;
}

std::string CheckpointReader::section(std::size_t least, std::size_t most) {
  std::uint64_t size = 0;
  MessageReader{take(sizeof size)}(size);
  if (size < least || size > most) file_.fail("the checkpoint is damaged: a part has a wrong size");
  std::string bytes = take(size);
  if (take(sizeof(std::uint32_t)) != checksum_of(bytes))
    file_.fail("the checkpoint is damaged: a checksum is wrong");
  return bytes;
}

std::string CheckpointReader::read(std::size_t size) { return section(size, size); }

}  // namespace femto::cc
