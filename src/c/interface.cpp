#include "c/interface.hpp"

#include <new>
#include <string>

#include "femto/core/error.hpp"
#include "femto/core/version.hpp"

namespace femto::c {
namespace {

thread_local std::string last_message;

femto_status failed(femto_status status, const std::exception& error) noexcept {
  try {
    last_message = error.what();
  } catch (const std::bad_alloc&) {
    last_message.clear();
  }
  return status;
}

}  // namespace

femto_status guarded(const std::function<void()>& work) noexcept {
  try {
    work();
    return FEMTO_OK;
  } catch (const InputError& error) {
    return failed(FEMTO_BAD_INPUT, error);
  } catch (const OutOfMemory& error) {
    return failed(FEMTO_OUT_OF_MEMORY, error);
  } catch (const std::bad_alloc& error) {
    return failed(FEMTO_OUT_OF_MEMORY, error);
  } catch (const std::exception& error) {
    return failed(FEMTO_FAILURE, error);
  }
}

const std::shared_ptr<compute::QueuePool>& shared_queues_of(femto_device* device) {
  if (device != nullptr) return device->queues;
  // Never freed: at exit a GPU's driver may have gone before it.
  static auto* const automatic = new auto(std::make_shared<compute::QueuePool>(Device("auto")));
  return *automatic;
}

}  // namespace femto::c

const char* femto_error_message() { return femto::c::last_message.c_str(); }

const char* femto_version() {
  static const std::string version(femto::version());
  return version.c_str();
}

femto_status femto_device_open(const char* name, int threads, femto_device** device) {
  return femto::c::guarded([&] {
    femto::c::require(device, "device");
    *device = nullptr;
    femto::c::require(name, "name");
    *device = new femto_device{
        std::make_shared<femto::compute::QueuePool>(femto::Device(name, {.threads = threads}))};
  });
}

const char* femto_device_name(const femto_device* device) {
  const char* name = "";
  femto::c::guarded(
      [&] { name = femto::c::queues_of(const_cast<femto_device*>(device)).device().name().c_str(); });
  return name;
}

void femto_device_free(femto_device* device) { delete device; }
