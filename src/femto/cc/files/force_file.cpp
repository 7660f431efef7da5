#include "femto/cc/files/force_file.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/cc/files/number_stream.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

// For each place where `key` stands before a digit, the numbers that follow it, with underscores between
// them.
std::vector<std::vector<double>> numbers_after(std::string_view name, std::string_view key) {
  std::vector<std::vector<double>> found;
  for (std::size_t at = name.find(key); at != std::string_view::npos; at = name.find(key, at + 1)) {
    const std::string_view rest = name.substr(at + key.size());
    if (rest.empty() || rest[0] < '0' || rest[0] > '9') continue;
    found.emplace_back();
    for (const std::string_view word : split(rest.substr(0, rest.find_first_not_of("0123456789._")), "_"))
      found.back().push_back(parse_number(word.substr(0, word.find_last_not_of('.') + 1)).value_or(-1));
  }
  return found;
}

// NuHamil writes emax14_e2max28 and ms14_28_16. Others write eMax14_EMax28, whose second number is the limit
// on all of the nucleons.
std::optional<FileLimits> limits_in(const std::string& name, ForceLayout layout) {
  const bool has_three = layout != ForceLayout::me2j;
  const auto first = [&](std::string_view key, std::size_t place = 0) {
    const auto found = numbers_after(name, key);
    return place < found.size() ? std::optional(found[place][0]) : std::nullopt;
  };
  std::vector<double> limits;
  for (const std::vector<double>& numbers : numbers_after(name, "ms")) {
    if (numbers.size() >= 3) limits = numbers;
  }
  const std::optional<double> emax = first("emax"), of_all = first(has_three ? "e3max" : "e2max")
                                                                 ? first(has_three ? "e3max" : "e2max")
                                                                 : first("emax", 1);
  if (limits.empty() && emax && of_all)
    limits = {*emax, has_three ? first("e2max").value_or(2 * *emax) : *of_all, *of_all};
  if (limits.empty()) return std::nullopt;
  const auto whole = [](double limit) { return static_cast<int>(std::clamp(limit, 0.0, 1000.0)); };
  return FileLimits{whole(limits[0]), whole(limits[1]), has_three ? whole(limits[2]) : 0};
}

std::uint64_t count_to_end(NumberStream& stream, Progress& progress) {
  constexpr std::uint64_t at_once = 1 << 22;
  for (std::uint64_t before = UINT64_MAX; std::exchange(before, stream.count()) != stream.count();) {
    progress.update("counting the numbers", stream.fraction_read());
    stream.skip(at_once);
  }
  return stream.count();
}

std::uint64_t unpacked_size(const std::filesystem::path& file, bool is_compressed, Progress& progress) {
  if (!is_compressed) return std::filesystem::file_size(file);
  io::InputFile input(file);
  std::vector<char> piece(1 << 20);
  std::uint64_t size = 0;
  for (std::size_t more = 0; (more = input.read(piece)) > 0; size += more)
    progress.update("counting the numbers", input.fraction_read());
  return size;
}

// One way to take a file's bytes.
struct FileReading {
  NumberEncoding encoding;
  std::size_t header_bytes;
  std::uint64_t count;
};

// imsrg++ writes a .me2j.bin with a header and floats, and NuHamil with none and either precision.
std::vector<FileReading> binary_readings(ForceLayout layout, NumberEncoding named, std::uint64_t bytes) {
  constexpr std::size_t imsrg_header_bytes = 255;
  std::vector<FileReading> readings{{named, 0}};
  if (layout == ForceLayout::me2j)
    readings = {{NumberEncoding::float32, imsrg_header_bytes},
                {NumberEncoding::float32, 0},
                {NumberEncoding::float64, 0}};
  std::erase_if(readings, [&](const FileReading& reading) {
    return bytes < reading.header_bytes ||
           (bytes - reading.header_bytes) % bytes_of_number(reading.encoding) != 0;
  });
  for (FileReading& reading : readings)
    reading.count = (bytes - reading.header_bytes) / bytes_of_number(reading.encoding);
  return readings;
}

using FittingLimits = std::vector<std::pair<FileReading, FileLimits>>;

FittingLimits fitting_limits(ForceLayout layout, const std::vector<FileReading>& readings) {
  FittingLimits all;
  for (const FileReading& reading : readings) {
    for (const FileLimits& limits : limits_for_count(layout, reading.count))
      all.emplace_back(reading, limits);
  }
  return all;
}

std::string what_the_count_fits(ForceLayout layout, const std::vector<FileReading>& readings) {
  std::vector<std::string> names;
  for (const auto& [reading, limits] : fitting_limits(layout, readings)) names.push_back(limits.name(layout));
  if (!names.empty())
    return fmt::format("that count fits {}, which the name should then say", fmt::join(names, " or "));
  const ForceLayout other = layout == ForceLayout::me3j ? ForceLayout::no2b : ForceLayout::me3j;
  if (const FittingLimits found =
          layout == ForceLayout::me2j ? FittingLimits() : fitting_limits(other, readings);
      !found.empty()) {
    return fmt::format("that count fits {} if the name {} with NO2B_", found[0].second.name(other),
                       other == ForceLayout::no2b ? "starts" : "does not start");
  }
  return "that count fits no limits, so the file may be cut off, or its numbers of another precision";
}

[[noreturn]] void refuse_count(const ForceFile& file, const std::vector<FileReading>& readings) {
  throw InputError(fmt::format("{}: it has {} numbers, but the limits {} need {}; {}", file.path.string(),
                               readings[0].count, file.limits.name(file.layout),
                               count_numbers(file.layout, file.limits),
                               what_the_count_fits(file.layout, readings)));
}

}  // namespace

ForceName::ForceName(const std::filesystem::path& file) {
  const std::string name = to_lower(file.filename().string());
  const auto has = [&](std::string_view part) { return name.find(part) != std::string::npos; };
  if (has("monopole_"))
    throw InputError(file.string() +
                     ": a Monopole_ file serves only Hartree-Fock; give the NO2B_ or me3j file");
  if (has(".op.")) throw InputError(file.string() + ": by its name this is an operator, and not a force");

  is_compressed = name.ends_with(".gz") || name.ends_with(".xz") || name.ends_with(".zst");
  is_binary =
      std::string_view(name).substr(0, is_compressed ? name.rfind('.') : name.size()).ends_with(".bin");
  encoding = !is_binary       ? NumberEncoding::text
             : has("half_")   ? NumberEncoding::float16
             : has("double_") ? NumberEncoding::float64
                              : NumberEncoding::float32;
  if (has("me2j") && !has(".snt")) {
    layout = ForceLayout::me2j;
  } else if (!has(".snt") && (has("no2b_") || has("me3j") || has(".stream"))) {
    layout = has("no2b_") ? ForceLayout::no2b : ForceLayout::me3j;
  }
  for (const std::string_view key : {"hw", "hwho"}) {
    if (const auto found = numbers_after(name, key); !found.empty() && found[0][0] > 0) hw = found[0][0];
  }
  if (layout) limits = limits_in(name, *layout);
}

ForceFile::ForceFile(std::filesystem::path file, Progress& progress) : path(std::move(file)) {
  const ForceName name(path);
  layout = name.layout.value();
  encoding = name.encoding;
  if (!std::filesystem::is_regular_file(path) && std::filesystem::exists(path))
    throw InputError(path.string() + ": this is read more than once, so it must be a plain file");
  NumberStream stream = numbers();
  if (name.limits) limits = *name.limits;
  if (limits.emax > FileLimits::max_emax)
    throw InputError(fmt::format("{}: a file's emax is at most {}", path.string(), FileLimits::max_emax));
  if (name.limits && !name.is_binary) return;

  is_counted = true;
  const std::vector<FileReading> readings =
      name.is_binary ? binary_readings(layout, encoding, unpacked_size(path, name.is_compressed, progress))
                     : std::vector{FileReading{encoding, 0, count_to_end(stream, progress)}};
  if (readings.empty()) throw InputError(path.string() + ": the file is cut off within a number");
  FileReading chosen{};
  if (name.limits) {
    const auto found = std::ranges::find(readings, count_numbers(layout, limits), &FileReading::count);
    if (found == readings.end()) refuse_count(*this, readings);
    chosen = *found;
  } else if (const FittingLimits found = fitting_limits(layout, readings); found.size() == 1) {
    std::tie(chosen, limits) = found[0];
    progress.note(
        fmt::format("by its count of numbers, {} has the limits {}", path.string(), limits.name(layout)));
  } else {
    throw InputError(fmt::format("{}: its name gives no limits, and it has {} numbers; {}", path.string(),
                                 readings[0].count, what_the_count_fits(layout, readings)));
  }
  encoding = chosen.encoding;
  header_bytes = chosen.header_bytes;
}

NumberStream ForceFile::numbers() const { return {path, encoding, header_bytes}; }

void ForceFile::require_count(NumberStream& stream, Progress& progress) const {
  const std::uint64_t count = count_to_end(stream, progress);
  if (count != count_numbers(layout, limits)) refuse_count(*this, {{encoding, header_bytes, count}});
}

}  // namespace femto::cc
