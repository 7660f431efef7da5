#include "femto/compute/device.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include "femto/compute/device_choice.hpp"
#include "femto/core/error.hpp"
#include "femto/core/message.hpp"
#include "femto/core/text.hpp"

namespace femto::compute {

std::vector<DeviceStatus> list_devices(const DeviceOptions& options) {
  const auto threads = std::make_shared<const ThreadPool>(1);
  std::vector<DeviceStatus> devices;
  for (const BackendKind& kind : backend_kinds()) {
    for (int index = 0, count = 1; index < count; ++index) {
      DeviceStatus& device = devices.emplace_back(DeviceStatus{device_name(std::string(kind.name), index)});
      try {
        if (kind.absence != nullptr && !kind.has_hardware()) throw Error(kind.absence);
        count = load_plugin(kind, options.plugin_folder).device_count();
        const DeviceInfo info = open_backend(kind, index, options, threads)->info();
        device.detail = info.description;
        device.is_gpu = !info.is_cpu && !info.is_stand_in;
        device.usable = true;
      } catch (const Error& error) {
        device.detail = error.what();
      }
    }
  }
  return devices;
}

struct Device::State {
  Ranks ranks;
  std::size_t workers = 0;
  std::size_t least_gpu_memory = SIZE_MAX;
  SharedThreads threads;
  std::shared_ptr<Backend> backend;
  std::string note;
  std::mutex mutex;
  std::vector<Queue> idle_queues;  // kept for their warm caches of memory

  Queue borrow_queue() {
    const std::lock_guard lock(mutex);
    if (idle_queues.empty()) return {backend, {Spread::calling_thread}};
    Queue queue = std::move(idle_queues.back());
    idle_queues.pop_back();
    return queue;
  }

  void return_queue(Queue queue) {
    const std::lock_guard lock(mutex);
    idle_queues.push_back(std::move(queue));
  }
};

Device::Device(std::string_view name, const DeviceOptions& options) : state_(std::make_shared<State>()) {
  state_->ranks = options.ranks;
  state_->threads = std::make_shared<const ThreadPool>(
      options.threads == 0 ? std::max(available_cores() / options.ranks.core_sharers(), 1) : options.threads);
  ChosenBackend chosen = choose_backend(to_lower(trim(name)), options, state_->threads);
  state_->backend = std::move(chosen.backend);
  state_->note = std::move(chosen.note);

  std::size_t size = threads().size(), memory = info().is_cpu ? 0 : info().memory_bytes;
  MessageWriter own;
  own(size, memory);
  for (const std::string& other : ranks().all_gather(own.bytes())) {
    MessageReader{other}(size, memory);
    state_->workers = std::max(state_->workers, size * ranks().size());
    state_->least_gpu_memory = std::min(state_->least_gpu_memory, memory);
  }
}

const DeviceInfo& Device::info() const { return state_->backend->info(); }

const std::string& Device::note() const { return state_->note; }

const ThreadPool& Device::threads() const { return *state_->threads; }

const Ranks& Device::ranks() const { return state_->ranks; }

std::size_t Device::workers() const { return state_->workers; }

std::size_t Device::least_gpu_memory() const { return state_->least_gpu_memory; }

Queue Device::queue() const { return {state_->backend, {Spread::all_threads}}; }

Queue Device::queue_on(void* native_stream) const {
  return {state_->backend, {.native_stream = native_stream}};
}

DeviceCounts Device::counts() const { return state_->backend->counts(); }

void Device::reserve_memory(std::size_t bytes) const { state_->backend->reserve(bytes); }

void Device::synchronize() const { state_->backend->synchronize(); }

void Device::release_memory() const {
  queue().allocator().trim_all();
  state_->backend->shrink();
}

void Device::for_each(std::size_t count, const std::function<void(Queue&, std::size_t)>& work) const {
  threads().for_each(count, [&](std::size_t i) {
    Queue queue = state_->borrow_queue();
    work(queue, i);
    queue.wait();
    state_->return_queue(std::move(queue));
  });
}

void Device::for_each_event(std::span<const std::size_t> rows,
                            const std::function<void(Queue&, std::size_t)>& work) const {
  if (info().is_cpu) return for_each(rows.size(), work);
  std::vector<std::size_t> starts;
  for (std::size_t i = 0, taken = 0; i < rows.size(); taken += rows[i++]) {
    if (i == 0 || i - starts.back() == info().tuning.convoy_tasks || taken >= convoy_rows(0))
      starts.push_back(i), taken = 0;
  }
  const std::size_t convoys = starts.size();
  starts.push_back(rows.size());
  std::atomic<std::size_t> next = 0;
  for_each(std::min(convoys, info().tuning.convoys_in_flight), [&](Queue& queue, std::size_t /*worker*/) {
    for (std::size_t c = next++; c < convoys; c = next++)
      queue.for_each(starts[c + 1] - starts[c], [&](Queue& own, std::size_t i) { work(own, starts[c] + i); });
  });
}

// All convoys in flight fit in half of the memory.
std::size_t Device::convoy_rows(std::size_t on_cpu) const {
  constexpr std::size_t bytes_per_row = 256;  // the tracker takes the most
  const GpuTuning& tuning = info().tuning;
  if (info().is_cpu) return on_cpu;
  return std::min(tuning.convoy_rows, info().memory_bytes / (2 * tuning.convoys_in_flight * bytes_per_row));
}

std::size_t Device::rows_at_once(std::size_t on_cpu) const {
  if (info().is_cpu) return on_cpu;
  return convoy_rows(0) * std::min<std::size_t>(threads().size(), info().tuning.convoys_in_flight);
}

}  // namespace femto::compute
