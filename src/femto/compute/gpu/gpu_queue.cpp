#include "femto/compute/gpu/gpu_queue.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "femto/compute/gpu/convoy.hpp"

namespace femto::compute {
namespace {

// Whether either move writes what the other touches. Host and device memory have addresses of their own.
bool moves_conflict(const Move& a, const Move& b) {
  const auto overlap = [&](const std::byte* of_a, const std::byte* of_b) {
    return of_a != nullptr && of_b != nullptr && std::less()(of_a, of_b + b.bytes) &&
           std::less()(of_b, of_a + a.bytes);
  };
  return overlap(a.to, b.to) || overlap(a.to, b.from) || overlap(a.from, b.to);
}

/// Notes each piece of work as a command. What follows is up to the kind of queue.
class NotingQueue : public BackendQueue {
 public:
  NotingQueue(Dispatcher& dispatcher, Commands& commands) : dispatcher_(dispatcher), commands_(commands) {}

  void launch(const char* name, const void* arguments, const Launch& launch) override {
    const GpuKernel& kernel = dispatcher_.backend().kernel(name);
    const auto* const bytes = static_cast<const std::byte*>(arguments);
    note({KernelCall{&kernel, {bytes, bytes + kernel.argument_bytes}, launch}});
  }

  void copy(void* to, const void* from, std::size_t bytes, Direction direction) override {
    Move move{static_cast<std::byte*>(to), static_cast<const std::byte*>(from), bytes, direction};
    if (direction == Direction::to_device) {
      const std::byte* const source = std::exchange(move.from, nullptr);
      const bool is_large = bytes >= dispatcher_.backend().info().tuning.lone_transfer_bytes;
      if ((is_large || !is_deferring()) && may_overtake(move, commands_))
        return dispatcher_.channel().upload(move.to, source, bytes);
      move.uploaded.assign(source, source + bytes);
    }
    note({std::move(move)});
    if (direction == Direction::to_host) expect_download();
  }
  void zero(void* memory, std::size_t bytes) override {
    note({Move{static_cast<std::byte*>(memory), nullptr, bytes, Direction::within_device}});
  }
  void download_nothing() override { expect_download(); }

  void exclusive_scan(Span<const std::uint32_t> in, Span<std::uint32_t> out) override {
    note({Scan{in, out}});
  }
  void sort_by_key(Span<std::uint32_t> keys, Span<std::uint32_t> values, int key_bits) override {
    note({Sort<std::uint32_t>{keys, values, key_bits}});
  }
  void sort_by_key(Span<std::uint64_t> keys, Span<std::uint32_t> values, int key_bits) override {
    note({Sort<std::uint64_t>{keys, values, key_bits}});
  }

  std::shared_ptr<const Lap> lap(std::string_view stage) override {
    auto lap = std::make_shared<Lap>(Lap{stage});
    note({lap});
    return lap;
  }

  void side_by_side(const std::function<void()>& work) override {
    if (is_side_by_side_) return work();
    const bool was_holding = dispatcher_.allocator().set_holding(true);
    const auto leave = [&] {
      is_side_by_side_ = false;
      dispatcher_.allocator().set_holding(was_holding);
    };
    is_side_by_side_ = true;
    ++step_;
    try {
      work();
    } catch (...) {
      leave();
      has_downloads_ = false;
      std::erase_if(commands_, [&](const Command& command) { return command.step == step_; });
      throw;
    }
    leave();
    std::exchange(has_downloads_, false) ? send() : after_noting();
  }

  std::shared_ptr<BackendEvent> record() override {
    send_at_once();
    return dispatcher_.channel().stream().record(Timed::no);
  }
  void wait_for(const BackendEvent& event) override {
    send_at_once();
    dispatcher_.channel().stream().wait_for(event);
  }
  void* native_stream() override {
    send_at_once();
    return dispatcher_.channel().native_stream();
  }

 protected:
  /// Returns when the commands have been sent, and the downloads have arrived.
  virtual void send() = 0;
  virtual void send_at_once() = 0;
  virtual void after_noting() = 0;
  virtual bool is_deferring() const { return is_side_by_side_; }

  Dispatcher& dispatcher_;
  Commands& commands_;

 private:
  template <class Earlier>
  static bool may_overtake(const Move& move, Earlier&& earlier) {
    return std::ranges::all_of(earlier, [&](const Command& command) {
      const Move* const other = std::get_if<Move>(&command.work);
      return other != nullptr ? !moves_conflict(move, *other)
                              : std::holds_alternative<std::shared_ptr<Lap>>(command.work);
    });
  }

  // Copies and fills that follow each other are one step, if they have no memory in common.
  bool joins_last_step(const Command& command) const {
    const Move* const move = std::get_if<Move>(&command.work);
    const auto is_last = [&](const Command& each) { return each.step == step_; };
    return move != nullptr && !commands_.empty() && std::holds_alternative<Move>(commands_.back().work) &&
           is_last(commands_.back()) &&
           may_overtake(*move, commands_ | std::views::reverse | std::views::take_while(is_last));
  }

  void note(Command command) {
    if (!is_side_by_side_ && !joins_last_step(command)) ++step_;
    command.step = step_;
    commands_.push_back(std::move(command));
    if (!is_side_by_side_) after_noting();
  }

  void expect_download() {
    if (is_side_by_side_) {
      has_downloads_ = true;
    } else {
      send();
    }
  }

  std::size_t step_ = 0;
  bool is_side_by_side_ = false, has_downloads_ = false;
};

using TaskWork = std::function<void(std::unique_ptr<BackendQueue>, std::size_t)>;

/// The queue of one task of a convoy.
class TaskQueue final : public NotingQueue {
 public:
  TaskQueue(Dispatcher& dispatcher, Convoy::Task& task)
      : NotingQueue(dispatcher, task.commands), task_(task) {}

  static Convoy::Work with_queues(Dispatcher& dispatcher, const TaskWork& work) {
    return [&](Convoy::Task& task, std::size_t i) { work(std::make_unique<TaskQueue>(dispatcher, task), i); };
  }

  void for_each(std::size_t count, const TaskWork& work) override {
    task_.for_each(count, with_queues(dispatcher_, work));
  }
  void converging(const std::function<void()>& work) override { task_.converging(work); }
  void wait() override { task_.wait(); }

 private:
  void send() override { task_.send(); }
  void send_at_once() override { task_.send_at_once(); }
  bool is_deferring() const override { return true; }
  // Memory that a task frees is held until its commands are sent, so a long run of them is sent in parts.
  void after_noting() override {
    constexpr std::size_t most_steps = 128;
    if (!commands_.empty() && commands_.back().step - commands_.front().step >= most_steps)
      converging([&] { send(); });
  }

  Convoy::Task& task_;
};

struct StreamQueueParts {
  Dispatcher dispatcher;
  Commands commands{};
  Convoy convoy{dispatcher};
};

/// A queue with a stream of its own, to which it sends its work as soon as it may.
class StreamQueue final : private StreamQueueParts, public NotingQueue {
 public:
  StreamQueue(GpuBackend& backend, std::optional<void*> native_stream, CachingAllocator& allocator)
      : StreamQueueParts{{backend, native_stream, allocator}}, NotingQueue(dispatcher, commands) {}

  void for_each(std::size_t count, const TaskWork& work) override {
    send();
    convoy.run(count, TaskQueue::with_queues(dispatcher, work));
  }
  void wait() override {
    send();
    dispatcher.wait();
  }

 private:
  void send() override {
    if (!commands.empty()) dispatcher.send(std::array{&commands});
  }
  void send_at_once() override { send(); }
  void after_noting() override { send(); }
};

}  // namespace

std::unique_ptr<BackendQueue> make_gpu_queue(GpuBackend& backend, std::optional<void*> native_stream,
                                             CachingAllocator& allocator) {
  return std::make_unique<StreamQueue>(backend, native_stream, allocator);
}

}  // namespace femto::compute
