#pragma once

#include <type_traits>
#include <vector>

#include "femto/compute/device.hpp"
#include "femto/core/message.hpp"

namespace femto::compute {

enum class Deliver { to_all_ranks, to_first_rank };

/// The results of `work(queue, i)` for each i in [0, count), each worked out once, by a thread of one of the
/// device's ranks. They travel as a `Message`; a rank that they are not delivered to gets none.
template <class Work, class Result = std::invoke_result_t<Work, Queue&, std::size_t>>
std::vector<Result> share_out(const Device& device, std::size_t count, Deliver deliver, Work work) {
  const auto rank = static_cast<std::size_t>(device.ranks().rank()),
             size = static_cast<std::size_t>(device.ranks().size());
  std::vector<Result> results(count);
  device.for_each((count + size - 1 - rank) / size, [&](Queue& queue, std::size_t turn) {
    results[rank + turn * size] = work(queue, rank + turn * size);
  });
  if (size == 1) return results;

  MessageWriter own;
  for (std::size_t i = rank; i < count; i += size) own(results[i]);
  std::vector<std::string_view> outgoing(size);
  for (std::size_t other = 0; other < (deliver == Deliver::to_all_ranks ? size : 1); ++other) {
    if (other != rank) outgoing[other] = own.bytes();
  }
  const std::vector<std::string> incoming = device.ranks().exchange(outgoing);
  if (deliver == Deliver::to_first_rank && rank > 0) return {};
  for (std::size_t other = 0; other < size; ++other) {
    MessageReader message(incoming[other]);
    for (std::size_t i = other; other != rank && i < count; i += size) message(results[i]);
  }
  return results;
}

}  // namespace femto::compute
