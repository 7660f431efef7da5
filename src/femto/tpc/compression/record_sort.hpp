#pragma once

#include <vector>

#include "femto/compute/queue.hpp"
#include "femto/tpc/compression/kernels/line_sort.hpp"

namespace femto::tpc {

/// Fills `sorted` in the canonical order from `ListedRecords` or `DecodedRecords`. Returns where each line,
/// and one more, starts.
template <class Source>
std::vector<std::uint32_t> sort_records(compute::Queue& queue, const Source& source, const Lines& lines,
                                        Span<Record> sorted);

}  // namespace femto::tpc
