#pragma once

#include <cstdint>
#include <memory>
#include <string>

namespace femto {

/// A count, starting at zero, in memory that other processes of this machine can map while this lives.
class SharedCounterFile {
 public:
  SharedCounterFile();
  ~SharedCounterFile();
  SharedCounterFile(const SharedCounterFile&) = delete;
  SharedCounterFile& operator=(const SharedCounterFile&) = delete;

  /// Empty if the machine has no such memory to give.
  const std::string& name() const { return name_; }

 private:
  std::string name_;
};

/// Null if it cannot be reached. The count outlives its file.
std::shared_ptr<std::uint64_t> map_shared_counter(const std::string& name);

}  // namespace femto
