#include "femto/tpc/compression/record_sort.hpp"

#include <algorithm>

#include "femto/compute/algorithms.hpp"

namespace femto::tpc {

template <class Source>
std::vector<std::uint32_t> sort_records(compute::Queue& queue, const Source& source, const Lines& lines,
                                        Span<Record> sorted) {
  const Chunks chunks{sorted.size(), lines.count()};
  const compute::Launch each_chunk{
      .count = chunks.count(),
      .scratch_bytes = DealRecords<Source>::batch * (sizeof(Record) + 4) + 4 * chunks.lines + 4,
      .group_size = 256};
  const auto places = queue.allocate<std::uint32_t>(chunks.lines * chunks.count()),
             line_start = queue.allocate<std::uint32_t>(chunks.lines + 1);
  queue.launch(each_chunk, CountLines<Source>{source, chunks, places});
  compute::exclusive_scan(queue, places, places);
  queue.launch(line_start.size(), PickLineStarts{chunks, places, line_start});
  queue.launch(each_chunk, DealRecords<Source>{source, chunks, places, sorted});

  std::vector<std::uint32_t> starts = queue.download(line_start);
  std::uint32_t longest = 0;
  for (std::size_t line = 0; line < chunks.lines; ++line)
    longest = std::max(longest, starts[line + 1] - starts[line]);
  queue.launch({.count = chunks.lines, .scratch_bytes = SortLines::scratch_bytes(longest), .grain = 16},
               SortLines{line_start, sorted});
  return starts;
}

template std::vector<std::uint32_t> sort_records(compute::Queue&, const ListedRecords&, const Lines&,
                                                 Span<Record>);
template std::vector<std::uint32_t> sort_records(compute::Queue&, const DecodedRecords&, const Lines&,
                                                 Span<Record>);

}  // namespace femto::tpc
