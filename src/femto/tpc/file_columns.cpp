#include "femto/tpc/file_columns.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/io/event_loop.hpp"
#include "femto/tpc/kernels/digits.hpp"

namespace femto::tpc {
namespace {

struct ColumnMeaning {
  std::string_view name, meaning, unit, other_names;
};

constexpr ColumnMeaning column_meanings[] = {
    {"sector", "from 0, first those at z > 0", "", "sec"},
    {"row", "the pad row, outwards from 0", "", "padrow"},
    {"pad", "within its row, from 0"},
    {"time", "the time bin", "", "timebin"},
    {"charge4", "the sample, up to 4095", "quarters of an ADC count"},
    {"adc", "in place of charge4: the sample above its pedestal, below 1024", "ADC counts"},
    {"time64", "the centre in time", "64ths of a bin"},
    {"pad64", "the centre along the row", "64ths of a pad"},
    {"sigma_time32", "the width in time", "32nds of a bin"},
    {"sigma_pad32", "the width along the row", "32nds of a pad"},
    {"qmax", "the peak's charge", "ADC counts", "qmax"},
    {"qtot", "the whole charge", "ADC counts", "qtot"},
    {"flags", "1 and 2 if split in pad or time, 4 at an edge, 8 for a width of zero"},
    {"x", "across the beam, in the global frame", "cm"},
    {"y", "likewise", "cm"},
    {"z", "along the beam", "cm"}};

}  // namespace

io::Field field_for(const char* name, io::AnyColumnType<io::VectorPointer> values, io::Need need) {
  const ColumnMeaning* const known = std::ranges::find(column_meanings, name, &ColumnMeaning::name);
  if (known == std::end(column_meanings)) return {name, values, need};
  return {name, values, need, known->meaning, known->unit, known->other_names};
}

Contents contents_of(const io::TableReader& reader) {
  if (reader.has("time64") || reader.has("pad64")) return Contents::clusters;
  if (reader.has("charge4") || (reader.has("adc") && reader.has("pad"))) return Contents::digits;
  return reader.has("x") ? Contents::points : Contents::unknown;
}

std::string describe_columns(Contents contents) {
  Digits digits;
  Clusters clusters;
  Points points;
  std::vector<float> adc;
  io::Schema of_digits = schema_of(digits);
  of_digits.push_back(field_for("adc", &adc, io::Need::optional));
  return io::describe(contents == Contents::digits     ? of_digits
                      : contents == Contents::clusters ? schema_of(clusters)
                                                       : schema_of(points, {"x", "y", "z"}));
}

DigitColumns::DigitColumns(io::TableReader& reader) {
  io::Schema schema = schema_of(digits_);
  if (!reader.has("charge4") && reader.has("adc")) schema.back() = field_for("adc", &adc_, io::Need::needed);
  reader.bind(schema);
}

DigitTable<Viewed> DigitColumns::of(const io::TableEvent& event) {
  if (!adc_.empty()) digits_.charge4.resize(adc_.size());
  for (std::size_t row = 0; const float counts : io::rows_of(adc_, event)) {
    if (counts < 0 || 4 * counts >= most_charge4 + 1)
      throw RowError(row, fmt::format("adc {} is not from 0 to below 1024; subtract the pedestal, and leave "
                                      "out the samples below the threshold",
                                      counts));
    digits_.charge4[event.begin + row++] =
        static_cast<std::uint16_t>(std::min<long>(std::lround(4 * counts), most_charge4));
  }
  return slice(view(digits_), event.begin, event.end);
}

}  // namespace femto::tpc
