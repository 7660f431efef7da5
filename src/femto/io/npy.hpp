#pragma once

// NumPy's .npy files, versions 1 to 3.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "femto/io/output_file.hpp"

namespace femto::io {

/// Floating-point numbers in this machine's byte order.
struct NpyArray {
  bool is_complex = false;
  int real_bytes = 8;  ///< 4 or 8
  bool column_major = false;
  std::vector<std::int64_t> shape;
  std::string data;
};

/// Integers and booleans become doubles, and float16 float32. Throws `InputError` naming the file and the
/// cause.
NpyArray read_npy(const std::filesystem::path& file);
void write_npy(OutputFile& file, const NpyArray& array);

}  // namespace femto::io
