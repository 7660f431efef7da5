#pragma once

// A reader may refuse its input with an `InputError` or `OutOfMemory`. Any other exception is a finding, like
// a crash or a hang.

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include <unistd.h>

#include "femto/core/error.hpp"

namespace femto::fuzz {

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Writes a file into a folder of this process, which is removed at its end.
inline std::filesystem::path save(const std::filesystem::path& name, std::string_view bytes) {
  static const struct Folder {
    std::filesystem::path path =
        std::filesystem::temp_directory_path() / ("femto-fuzz-" + std::to_string(getpid()));
    ~Folder() {
      std::error_code ignored;
      std::filesystem::remove_all(path, ignored);
    }
  } folder;
  std::filesystem::path file = folder.path / name;
  std::filesystem::create_directories(file.parent_path());
  std::filesystem::remove(file);  // some file systems flush a file that is truncated
  std::ofstream(file, std::ios::binary) << bytes;
  return file;
}

template <class Action>
bool is_refused(Action action) {
  try {
    action();
    return false;
  } catch (const InputError&) {
    return true;
  } catch (const OutOfMemory&) {
    return true;
  }
}

}  // namespace femto::fuzz
