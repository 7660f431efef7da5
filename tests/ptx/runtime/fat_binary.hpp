#pragma once

#include <string>

namespace femto::ptx {

/// The PTX within what nvcc's host code hands to `__cudaRegisterFatBinary`.
std::string ptx_of_fat_binary(const void* wrapper);

}  // namespace femto::ptx
