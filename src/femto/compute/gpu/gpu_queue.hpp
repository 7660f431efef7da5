#pragma once

#include "femto/compute/gpu/gpu_backend.hpp"

namespace femto::compute {

std::unique_ptr<BackendQueue> make_gpu_queue(GpuBackend& backend, std::optional<void*> native_stream,
                                             CachingAllocator& allocator);

}  // namespace femto::compute
