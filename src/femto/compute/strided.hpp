#pragma once

#include "femto/compute/kernels/algorithms.hpp"
#include "femto/compute/table.hpp"

namespace femto::compute {

/// A matrix in device memory that another program has laid out, as the columns that kernels take. If each
/// column is contiguous, it is used where it lies; otherwise the queue rearranges it within the device.
template <class T>
class AsColumns {
 public:
  /// `T` is float or double, and the steps count elements.
  AsColumns(Queue& queue, const T* first, std::size_t rows, std::size_t columns, std::ptrdiff_t row_step,
            std::ptrdiff_t column_step) {
    if (row_step == 1 && column_step >= 0) {
      view_ = {first, columns, rows, static_cast<std::size_t>(column_step)};
      return;
    }
    view_ = (copy_ = {queue, rows, columns}).view();
    queue.launch(rows, GatherStrided<T>{first, row_step, column_step, copy_});
  }

  Columns<const T> view() const { return view_; }

 private:
  Matrix<T> copy_;
  Columns<const T> view_;
};

}  // namespace femto::compute
