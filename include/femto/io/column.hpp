#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace femto::io {

/// `Of<T>` for any type that a column can have.
template <template <class> class Of>
using AnyColumnType = std::variant<Of<float>, Of<double>, Of<std::uint8_t>, Of<std::uint16_t>,
                                   Of<std::int32_t>, Of<std::uint32_t>, Of<std::int64_t>, Of<std::uint64_t>>;

template <class T>
using VectorPointer = std::vector<T>*;
template <class T>
using ConstSpan = std::span<const T>;

/// A name and the values to write under it, which it does not own.
struct Column {
  template <class T>
  Column(std::string column_name, std::span<const T> column_values)
      : name(std::move(column_name)), values(column_values) {}
  template <class T>
  Column(std::string column_name, const std::vector<T>& column_values)
      : Column(std::move(column_name), std::span(column_values)) {}

  std::size_t size() const {
    return std::visit([](auto span) { return span.size(); }, values);
  }

  std::string name;
  AnyColumnType<ConstSpan> values;
};

}  // namespace femto::io
