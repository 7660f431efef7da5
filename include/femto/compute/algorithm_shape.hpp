#pragma once

// The shape that the algorithms of all domains share.

#include <concepts>
#include <memory>
#include <mutex>
#include <utility>

#include "femto/compute/device.hpp"

namespace femto::compute {

/// An algorithm is made from a device and a plain struct of settings, and tells both. It is then a `const`
/// function of its inputs, so one object serves any number of events.
template <class A, class Config, class... Inputs>
concept Algorithm = std::constructible_from<A, Device, Config> && std::invocable<const A&, Inputs...> &&
                    requires(const A& algorithm) {
                      { algorithm.device() } -> std::same_as<const Device&>;
                      { algorithm.config() } -> std::same_as<const Config&>;
                    };

/// The device and the settings, as a base class for an algorithm.
template <class Settings>
class Configured {
 public:
  const Device& device() const { return device_; }
  const Settings& config() const { return config_; }

 protected:
  Configured(Device device, Settings config) : device_(std::move(device)), config_(std::move(config)) {}

  Device device_;
  Settings config_;
};

/// A queue that an algorithm keeps from call to call, for its cache of device memory. Each launch on it fills
/// the device, so callers lose nothing by taking turns. Copies share the queue.
class SharedQueue {
 public:
  explicit SharedQueue(const Device& device) : state_(std::make_shared<State>(device)) {}

  /// Returns `work(queue)`, once no other thread is using the queue.
  template <class Work>
  auto use(Work work) const {
    const std::lock_guard lock(state_->mutex);
    return work(state_->queue);
  }

 private:
  struct State {
    explicit State(const Device& device) : queue(device.queue()) {}
    std::mutex mutex;
    Queue queue;
  };
  std::shared_ptr<State> state_;
};

}  // namespace femto::compute
