#pragma once

#include <exception>
#include <functional>
#include <list>
#include <memory>
#include <vector>

#include "femto/compute/gpu/dispatcher.hpp"
#include "femto/compute/gpu/fiber.hpp"

namespace femto::compute {

/// Runs independent tasks in step on one thread, so that they share their launches and waits. Each task runs
/// until it needs a result from the device, and meanwhile only notes its commands. When all have stopped, the
/// dispatcher sends their commands together, and they go on.
///
/// Tasks that take different branches would fall out of step. So, as with the threads of a warp, a task that
/// leaves a marked scope stops there until the others have left it too: the deepest tasks always go first.
class Convoy {
 public:
  class Task;
  using Work = std::function<void(Task&, std::size_t index)>;

  class Task {
   public:
    Commands commands;

    /// Returns when its commands have been sent and its downloads have arrived.
    void send() { stop(State::sending); }
    /// The same, and the device has done them.
    void wait() { stop(State::waiting); }
    /// Sends everyone's commands without giving the others their turn.
    void send_at_once() const { convoy_->send_all(); }

    void converging(const std::function<void()>& work);
    /// Adds tasks to the convoy, and returns when they have ended.
    void for_each(std::size_t count, const Work& work);

   private:
    friend Convoy;
    enum class State { ready, sending, waiting, converging, has_children, ended };

    void stop(State state);
    int priority() const;

    Convoy* convoy_ = nullptr;
    Task* parent_ = nullptr;
    std::unique_ptr<Fiber> fiber_;
    State state_ = State::ready;
    int depth_ = 0;
    std::size_t children_ = 0;
  };

  explicit Convoy(Dispatcher& dispatcher) : dispatcher_(dispatcher) {}

  /// All tasks run to their ends. If some throw, the first one's exception is then thrown.
  void run(std::size_t count, const Work& work);

 private:
  /// Starts the tasks in waves, each of which `finish_wave` must see to its end.
  void in_waves(Task* parent, std::size_t count, const Work& work, const std::function<void()>& finish_wave);
  void run_ready_tasks();
  void run_to_the_end();
  void send_all();

  Dispatcher& dispatcher_;
  std::list<Task> tasks_;
  std::vector<std::unique_ptr<Fiber>> spare_fibers_;
  std::exception_ptr failure_;  // of the device; every task gets it at its next stop
};

}  // namespace femto::compute
