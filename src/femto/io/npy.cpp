#include "femto/io/npy.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/core/thread_pool.hpp"
#include "femto/io/input_file.hpp"

namespace femto::io {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";
constexpr char npy_native_order = std::endian::native == std::endian::little ? '<' : '>';

// Grows as the bytes arrive, so that a false header costs no memory.
std::string read_npy_part(InputFile& input, std::size_t size, const char* part) {
  std::string bytes;
  while (bytes.size() < size) {
    const std::size_t done = bytes.size();
    bytes.resize(std::min(size, 4 * done + (1 << 20)));
    const std::size_t got = done + input.read(std::span(bytes).subspan(done));
    if (got < bytes.size())
      input.fail(fmt::format("the file is cut off: its {} has {} of {} bytes", part, got, size));
  }
  return bytes;
}

std::uint64_t from_little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t i = 0; i < bytes.size(); ++i)
    value |= std::uint64_t{static_cast<unsigned char>(bytes[i])} << 8 * i;
  return value;
}

std::string read_npy_header(InputFile& input) {
  std::string start(8, '\0');
  start.resize(input.read(start));
  if (start.starts_with("PK")) input.fail("this is an .npz archive; save the one array with numpy.save");
  if (start.size() < 8 || !start.starts_with(npy_magic))
    input.fail("this is not a .npy file; make one with numpy.save");
  if (start[6] < 1 || start[6] > 3) input.fail(fmt::format("unknown .npy version {}", int{start[6]}));
  const std::uint64_t size = from_little_endian(read_npy_part(input, start[6] == 1 ? 2 : 4, "header"));
  if (size > 1 << 20) input.fail("the header is longer than 1 MiB");
  return read_npy_part(input, size, "header");
}

// The header is a Python dictionary. This is its text from a key's value on.
std::string_view npy_value(InputFile& input, std::string_view header, std::string_view key) {
  const std::size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) input.fail(fmt::format("the header has no '{}'", key));
  return trim(header.substr(colon + 1));
}

std::vector<std::int64_t> npy_shape(InputFile& input, std::string_view text) {
  const std::size_t end = text.find(')');
  if (!text.starts_with('(') || end == std::string_view::npos) input.fail("the header's shape is malformed");
  std::vector<std::int64_t> shape;
  for (const std::string_view word : split(text.substr(1, end - 1), ", L")) {  // Python 2 wrote 3L
    const auto extent = parse_integer(word);
    if (!extent || *extent < 0) input.fail("the header's shape has the extent " + quote(word));
    shape.push_back(*extent);
  }
  return shape;
}

std::string integers_as_doubles(std::string_view bytes, std::size_t width, bool is_signed) {
  std::string doubles(bytes.size() / width * sizeof(double), '\0');
  for (std::size_t i = 0; i < bytes.size() / width; ++i) {
    const std::uint64_t bits = from_little_endian(bytes.substr(i * width, width));
    const std::size_t spare = 64 - 8 * width;
    const double value = is_signed ? static_cast<double>(static_cast<std::int64_t>(bits << spare) >> spare)
                                   : static_cast<double>(bits);
    std::memcpy(&doubles[i * sizeof value], &value, sizeof value);
  }
  return doubles;
}

// IEEE 754's binary16 has a sign, five bits of exponent with the bias 15, and ten bits of fraction.
std::string halves_as_floats(std::string_view bytes) {
  using Limits = std::numeric_limits<float>;
  std::string floats(2 * bytes.size(), '\0');
  for (std::size_t i = 0; i < bytes.size() / 2; ++i) {
    const auto bits = static_cast<int>(from_little_endian(bytes.substr(2 * i, 2)));
    const int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float value =
        std::ldexp(static_cast<float>(exponent > 0 ? 1024 + fraction : 2 * fraction), exponent - 25);
    if (exponent == 31) value = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
    if (bits >> 15 != 0) value = -value;
    std::memcpy(&floats[i * sizeof value], &value, sizeof value);
  }
  return floats;
}

}  // namespace

NpyArray read_npy(const std::filesystem::path& file) {
  InputFile input(file);
  const std::string header = read_npy_header(input);
  const std::string_view description = npy_value(input, header, "descr");
  const auto words = split(description, "'\"");
  const std::string_view type = words.empty() ? "" : words[0];
  const std::string_view code = type.substr(std::min(type.find_first_not_of("<>|="), type.size()));
  const auto known = split("f2 f4 f8 c8 c16 i1 i2 i4 i8 u1 u2 u4 u8 b1");
  if (std::ranges::count(known, code) == 0) {
    input.fail(fmt::format("its elements are {}; save float32, float64, complex64, complex128 or integers",
                           description.starts_with('[') ? "records" : "of type " + quote(type)));
  }
  const std::string_view order = npy_value(input, header, "fortran_order");
  if (!order.starts_with("True") && !order.starts_with("False"))
    input.fail("the header's fortran_order is malformed");

  NpyArray array{.is_complex = code[0] == 'c',
                 .column_major = order.starts_with("True"),
                 .shape = npy_shape(input, npy_value(input, header, "shape"))};
  const auto element_bytes = static_cast<std::size_t>(*parse_integer(code.substr(1)));
  double count = std::ranges::count(array.shape, 0) > 0 ? 0 : 1;
  for (const std::int64_t extent : array.shape) count *= static_cast<double>(extent);
  const bool is_integer = code[0] != 'f' && !array.is_complex, is_half = code == "f2";
  if (count * static_cast<double>(is_integer ? 8
                                  : is_half  ? 4
                                             : element_bytes) >
      static_cast<double>(available_memory()))
    input.fail(fmt::format("an array of {} does not fit in memory", fmt::join(array.shape, " x ")));
  array.data = read_npy_part(input, static_cast<std::size_t>(count) * element_bytes, "data");
  if (char extra = 0; input.read({&extra, 1}) > 0)
    input.fail("more follows the array; keep one array in a file");

  const std::size_t width = element_bytes / (array.is_complex ? 2 : 1);
  const char stored_order = type[0] == '<' || type[0] == '>' ? type[0] : npy_native_order;
  if (stored_order != (is_integer || is_half ? '<' : npy_native_order)) {
    for (std::size_t i = 0; i < array.data.size(); i += width)
      std::reverse(&array.data[i], &array.data[i] + width);
  }
  if (is_integer) array.data = integers_as_doubles(array.data, width, code[0] == 'i');
  if (is_half) array.data = halves_as_floats(array.data);
  array.real_bytes = is_integer ? 8 : is_half ? 4 : static_cast<int>(width);
  return array;
}

void write_npy(OutputFile& file, const NpyArray& array) {
  std::string header =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': ({}{}), }}", npy_native_order,
                  array.is_complex ? 'c' : 'f', array.real_bytes * (array.is_complex ? 2 : 1),
                  array.column_major ? "True" : "False", fmt::join(array.shape, ", "),
                  array.shape.size() == 1 ? "," : "");
  constexpr std::size_t preamble = 10, alignment = 64;
  header.append(alignment - 1 - (preamble + header.size()) % alignment, ' ').push_back('\n');
  file.write(std::string(npy_magic) + '\1' + '\0' + static_cast<char>(header.size() % 256) +
             static_cast<char>(header.size() / 256) + header);
  constexpr std::size_t piece = 1 << 22;
  for (std::size_t i = 0; i < array.data.size(); i += piece)
    file.write(std::string_view(array.data).substr(i, piece));
}

}  // namespace femto::io
