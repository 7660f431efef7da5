// Integers have 64 bits and reals are doubles, but a two-body line is five 16-bit integers and three floats.

#include <cstring>

#include <fmt/format.h>

#include "femto/cc/files/snt_elements.hpp"
#include "femto/cc/files/snt_file.hpp"
#include "femto/core/error.hpp"
#include "femto/io/input_file.hpp"

namespace femto::cc {
namespace {

class BinarySntParser {
 public:
  explicit BinarySntParser(const std::filesystem::path& file) : input_(file) {}

  Interaction parse(Progress& progress) {
    const auto [protons, neutrons, core_protons, core_neutrons] = take<std::int64_t, 4>();
    SntElements elements(protons, neutrons, core_protons, core_neutrons);
    for (std::size_t i = 0; i < elements.orbit_count(); ++i) {
      const auto [index, n, l, twice_j, twice_tz] = take<std::int64_t, 5>();
      elements.add_orbit(index, n, l, twice_j, twice_tz);
    }
    std::int64_t count = take_count();
    elements.start_one_body(take<double, 1>()[0]);
    for (; count > 0; --count) {
      const auto [a, b] = take<std::int64_t, 2>();
      elements.add_one_body(a, b, take<double, 1>()[0]);
    }
    count = take_count();
    elements.start_two_body(take<double, 1>()[0]);
    for (; count > 0; --count) {
      if (count % 65536 == 0) progress.update("two-body force", input_.fraction_read());
      const auto [a, b, c, d, total_j] = take<std::int16_t, 5>();
      const auto [force, in_medium, momenta] = take<float, 3>();
      elements.add_two_body({a, b, c, d}, total_j, double{force} + in_medium, momenta);
    }
    if (char spare = 0; input_.read({&spare, 1}) > 0)
      throw InputError("there are more two-body elements than their count says");
    return std::move(elements).finish();
  }

  std::uint64_t bytes_read = 0;

 private:
  template <class T, std::size_t count>
  std::array<T, count> take() {
    std::array<T, count> values;
    if (input_.read({reinterpret_cast<char*>(values.data()), sizeof values}) != sizeof values)
      throw InputError("the file is cut off");
    bytes_read += sizeof values;
    return values;
  }

  std::int64_t take_count() {
    const auto [count, method] = take<std::int64_t, 2>();
    if (count < 0 || method != 10) throw InputError("expected a count of elements, and method 10");
    return count;
  }

  io::InputFile input_;
};

}  // namespace

Interaction read_binary_snt(const std::filesystem::path& file, Progress& progress) {
  BinarySntParser parser(file);
  try {
    return parser.parse(progress);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: at byte {}: {}", file.string(), parser.bytes_read, error.what()));
  }
}

}  // namespace femto::cc
