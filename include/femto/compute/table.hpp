#pragma once

#include <cstddef>

#include "femto/compute/queue.hpp"

namespace femto::compute {

/// Columns of equal length in one allocation. The schema is the plain view that kernels take:
///
///     struct Hits {
///       Span<float> energy;
///       Columns<float> position;
///       void visit(auto column) { column(energy), column(position); }
///     };
///     Table<Hits> hits(queue, count, {.position = Columns<float>::of(3)});
///     queue.launch(count, Calibrate{*hits});
template <class Schema>
class Table {
 public:
  Table() = default;
  Table(Queue& queue, std::size_t rows, Schema shape = {}) : rows_(rows), view_(shape) {
    // An odd number of aligned blocks keeps a row's entries out of each other's cache sets.
    const auto padded_bytes = [rows](std::size_t element) {
      return ((rows * element + Backend::alignment - 1) / Backend::alignment | 1) * Backend::alignment;
    };
    std::size_t bytes = 0;
    view_.visit(
        [&](const auto& column) { bytes += width(column) * padded_bytes(sizeof(*column.address())); });
    memory_ = queue.allocate_bytes(bytes, 1);
    std::byte* next = memory_.get();
    view_.visit([&](auto& column) {
      const std::size_t stride = padded_bytes(sizeof(*column.address()));
      place(column, next, stride);
      next += width(column) * stride;
    });
  }

  std::size_t rows() const { return rows_; }
  const Schema& operator*() const { return view_; }
  const Schema* operator->() const { return &view_; }

 private:
  template <class T>
  static std::size_t width(const Span<T>& /*column*/) {
    return 1;
  }
  template <class T>
  static std::size_t width(const Columns<T>& columns) {
    return columns.count();
  }
  template <class T>
  void place(Span<T>& column, std::byte* at, std::size_t /*stride_bytes*/) const {
    column = {reinterpret_cast<T*>(at), rows_};
  }
  template <class T>
  void place(Columns<T>& columns, std::byte* at, std::size_t stride_bytes) const {
    static_assert(Backend::alignment % sizeof(T) == 0);
    columns = {reinterpret_cast<T*>(at), columns.count(), rows_, stride_bytes / sizeof(T)};
  }

  Allocation memory_;
  std::size_t rows_ = 0;
  Schema view_{};
};

/// A table whose columns all have one type.
template <class T>
class Matrix {
 public:
  Matrix() = default;
  Matrix(Queue& queue, std::size_t rows, std::size_t columns)
      : table_(queue, rows, {Columns<T>::of(columns)}) {}

  std::size_t rows() const { return table_.rows(); }
  Columns<T> view() const { return table_->columns; }
  operator Columns<T>() const { return view(); }
  operator Columns<const T>() const { return view(); }
  Span<T> operator[](std::size_t column) const { return view()[column]; }

 private:
  struct Schema {
    Columns<T> columns;
    void visit(auto column) { column(columns); }
  };
  Table<Schema> table_;
};

}  // namespace femto::compute
