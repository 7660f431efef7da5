#pragma once

// What the parts of the C interface share.

#include <functional>

#include "femto/compute/queue_pool.hpp"
#include "femto/femto.h"

struct femto_device {
  femto::compute::QueuePool queues;
};

namespace femto::c {

/// Turns any exception into a status and the thread's message.
femto_status guarded(const std::function<void()>& work) noexcept;

/// The default one for null.
compute::QueuePool& queues_of(femto_device* device);

/// Throws `InputError` for a null pointer.
void require(const void* argument, const char* name);

}  // namespace femto::c
