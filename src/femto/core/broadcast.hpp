#pragma once

#include "femto/core/message.hpp"
#include "femto/core/ranks.hpp"

namespace femto {

/// The first rank's value, on every rank. It travels as a `Message`.
template <class T>
T from_first_rank(const Ranks& ranks, T value) {
  if (ranks.size() == 1) return value;
  MessageWriter own;
  if (ranks.rank() == 0) own(value);
  const std::string bytes = ranks.all_gather(own.bytes())[0];
  MessageReader message(bytes);
  message(value);
  return value;
}

}  // namespace femto
