// Takes its input as a .ftf file and, since few inputs get past that file's checksums, also as the bytes of a
// frame.

#include <sstream>

#include "femto/tpc/compression/frame_file.hpp"
#include "fuzz.hpp"

namespace {

using namespace femto;
using namespace femto::tpc;

void decode(FrameCodec& codec, std::string_view frame) {
  // A frame may rightly hold many clusters in few bytes, but they would only slow the search.
  if (FrameContents::of(frame).clusters() < 20000) codec.decode(frame);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const Device device("cpu", {.threads = 1});
  const std::string bytes(fuzz::text_of(data, size));
  fuzz::is_refused([&] {
    FrameCodec codec(device, FrameFormat(Detector::built_in(), size % 2 == 1));
    decode(codec, bytes);
  });
  fuzz::is_refused([&] {
    FrameReader reader(std::make_unique<std::istringstream>(bytes), "input", true);
    FrameCodec codec(device, reader.header().format);
    for (const FrameReader::Frame& frame : reader.frames())
      decode(codec, bytes.substr(frame.offset, frame.size));
  });
  return 0;
}
