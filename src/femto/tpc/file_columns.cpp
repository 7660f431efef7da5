#include "femto/tpc/file_columns.hpp"

#include "femto/tpc/tables.hpp"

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
  if (reader.has("charge4")) return Contents::digits;
  return reader.has("x") ? Contents::points : Contents::unknown;
}

std::string describe_columns(Contents contents) {
  Digits digits;
  Clusters clusters;
  Points points;
  return io::describe(contents == Contents::digits     ? schema_of(digits)
                      : contents == Contents::clusters ? schema_of(clusters)
                                                       : schema_of(points, {"x", "y", "z"}));
}

}  // namespace femto::tpc
