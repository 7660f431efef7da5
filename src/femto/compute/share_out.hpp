#pragma once

#include <optional>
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
  const Ranks& ranks = device.ranks();
  std::vector<Result> results(count);
  if (ranks.size() == 1) {
    device.for_each(count, [&](Queue& queue, std::size_t i) { results[i] = work(queue, i); });
    return results;
  }

  const TaskShare share = ranks.deal(count);
  std::vector<std::optional<std::size_t>> taken(share.size());
  device.for_each(share.size(), [&](Queue& queue, std::size_t turn) {
    taken[turn] = share.take();
    if (taken[turn]) results[*taken[turn]] = work(queue, *taken[turn]);
  });

  MessageWriter own;
  for (std::optional<std::size_t>& i : taken) {
    if (i) own(*i, results[*i]);
  }
  std::vector<std::string_view> outgoing(ranks.size());
  for (int other = 0; other < (deliver == Deliver::to_all_ranks ? ranks.size() : 1); ++other) {
    if (other != ranks.rank()) outgoing[other] = own.bytes();
  }
  const std::vector<std::string> incoming = ranks.exchange(outgoing);
  if (deliver == Deliver::to_first_rank && ranks.rank() > 0) return {};
  for (const std::string& bytes : incoming) {
    for (MessageReader message(bytes); !message.bytes().empty();) {
      std::size_t i = 0;
      message(i);
      message(results.at(i));
    }
  }
  return results;
}

}  // namespace femto::compute
