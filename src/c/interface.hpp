#pragma once

// What the parts of the C interface share.

#include <functional>
#include <memory>
#include <string>

#include "femto/compute/queue_pool.hpp"
#include "femto/core/error.hpp"
#include "femto/femto.h"

struct femto_device {
  std::shared_ptr<femto::compute::QueuePool> queues;
};

namespace femto::c {

/// Turns any exception into a status and the thread's message.
femto_status guarded(const std::function<void()>& work) noexcept;

/// The default one for null.
const std::shared_ptr<compute::QueuePool>& shared_queues_of(femto_device* device);
inline compute::QueuePool& queues_of(femto_device* device) { return *shared_queues_of(device); }

void require(const auto* argument, const char* name) {
  if (argument == nullptr) throw InputError(std::string("the argument '") + name + "' is a null pointer");
}

}  // namespace femto::c
