#include "femto/core/shared_counter.hpp"

#include <random>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

namespace femto {

SharedCounterFile::SharedCounterFile() {
  const std::string name = fmt::format("/femto-{}-{:08x}", getpid(), std::random_device{}());
  const int file = shm_open(name.c_str(), O_CREAT | O_EXCL | O_RDWR, 0600);
  if (file < 0) return;
  // Reserved now, since a full file system would otherwise show as a bus error.
  if (posix_fallocate(file, 0, sizeof(std::uint64_t)) == 0) {
    name_ = name;
  } else {
    shm_unlink(name.c_str());
  }
  close(file);
}

SharedCounterFile::~SharedCounterFile() {
  if (!name_.empty()) shm_unlink(name_.c_str());
}

std::shared_ptr<std::uint64_t> map_shared_counter(const std::string& name) {
  const int file = name.empty() ? -1 : shm_open(name.c_str(), O_RDWR, 0);
  if (file < 0) return nullptr;
  void* const address = mmap(nullptr, sizeof(std::uint64_t), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  close(file);
  if (address == MAP_FAILED) return nullptr;
  return {static_cast<std::uint64_t*>(address), [](std::uint64_t* count) { munmap(count, sizeof *count); }};
}

}  // namespace femto
