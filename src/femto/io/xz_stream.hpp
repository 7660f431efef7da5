#pragma once

#include <memory>
#include <string>
#include <string_view>

struct lzma_index_s;

namespace femto::io {

/// Joins xz frames into one stream, with the blocks of all and one index. The format lets whole streams
/// follow each other, but some readers, such as CMSSW's, stop in silence after the first.
class XzStream {
 public:
  /// The bytes to write for a frame from `compress`.
  std::string_view append(std::string_view frame);
  /// The bytes that end the stream; none if no frame has come since the last call.
  std::string finish();

 private:
  struct Free {
    void operator()(lzma_index_s* index) const;
  };
  using Index = std::unique_ptr<lzma_index_s, Free>;

  Index index_;
  int check_ = 0;  // the blocks' kind of checksum
};

}  // namespace femto::io
