#include "femto/io/input_file.hpp"

#include <cerrno>
#include <cstring>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/io/file_ledger.hpp"

namespace femto::io {

InputFile::InputFile(std::filesystem::path path)
    : path_(std::move(path)), stream_(std::fopen(path_.c_str(), "rbe")) {
  if (!stream_) fail(std::strerror(errno));
  FileLedger::before_reading(path_);
}

std::size_t InputFile::read(std::span<char> out) {
  std::size_t filled = 0;
  try {
    while (filled < out.size()) {
      if (unread_.empty()) {
        unread_ = {input_.data(), std::fread(input_.data(), 1, input_.size(), stream_.get())};
        bytes_read_ += unread_.size();
      }
      if (std::ferror(stream_.get()) != 0) throw Error(std::strerror(errno));
      if (!decoder_) decoder_ = Decoder::make(codec_for_contents(unread_));
      const bool exhausted = unread_.empty();
      const std::size_t size = decoder_->decode(unread_, out.subspan(filled));
      filled += size;
      if (exhausted && size == 0) {
        if (!decoder_->between_frames()) throw Error("the compressed data are cut off");
        break;
      }
    }
  } catch (const Error& error) {
    fail(error.what());
  }
  return filled;
}

double InputFile::fraction_read() const {
  std::error_code error;
  const auto size = std::filesystem::file_size(path_, error);
  return error || size == 0 ? 0 : static_cast<double>(bytes_read_) / static_cast<double>(size);
}

void InputFile::fail(std::string_view cause) const {
  throw InputError(fmt::format("cannot read {}: {}", path_.string(), cause));
}

}  // namespace femto::io
