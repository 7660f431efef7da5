#include "femto/compute/gpu/convoy.hpp"

#include <algorithm>
#include <utility>

#include "femto/core/interrupt.hpp"

namespace femto::compute {

void Convoy::Task::stop(State state) {
  state_ = state;
  fiber_->suspend();
  if (convoy_->failure_) std::rethrow_exception(convoy_->failure_);
}

// One that has just left a scope comes after those that are still in it, and before those further out.
int Convoy::Task::priority() const {
  if (state_ == State::has_children || state_ == State::ended) return -1;
  return 2 * depth_ + (state_ == State::converging ? 1 : 0);
}

void Convoy::Task::converging(const std::function<void()>& work) {
  ++depth_;
  try {
    work();
  } catch (...) {
    --depth_;
    throw;
  }
  --depth_;
  stop(State::converging);
}

void Convoy::Task::for_each(std::size_t count, const Work& work) {
  send();
  convoy_->in_waves(this, count, work, [&] {
    if (children_ > 0) stop(State::has_children);
  });
}

void Convoy::in_waves(Task* parent, std::size_t count, const Work& work,
                      const std::function<void()>& finish_wave) {
  const std::size_t wave = dispatcher_.backend().info().tuning.convoy_tasks;
  for (std::size_t first = 0; first < count; first += wave) {
    std::vector<std::exception_ptr> errors(std::min(wave, count - first));
    while (spare_fibers_.size() < errors.size()) spare_fibers_.push_back(std::make_unique<Fiber>());
    for (std::size_t i = 0; i < errors.size(); ++i) {
      Task& task = tasks_.emplace_back();
      task.convoy_ = this;
      task.parent_ = parent;
      task.depth_ = parent != nullptr ? parent->depth_ + 1 : 0;
      task.fiber_ = std::move(spare_fibers_.back());
      spare_fibers_.pop_back();
      task.fiber_->assign([&task, &work, &error = errors[i], index = first + i] {
        try {
          work(task, index);
        } catch (...) {
          error = std::current_exception();
        }
        task.state_ = Task::State::ended;
        if (task.parent_ != nullptr && --task.parent_->children_ == 0)
          task.parent_->state_ = Task::State::sending;
      });
    }
    if (parent != nullptr) parent->children_ = errors.size();
    finish_wave();
    for (const std::exception_ptr& error : errors) {
      if (error) std::rethrow_exception(error);
    }
  }
}

void Convoy::run_ready_tasks() {
  // The caller's check may run Python, which must not find itself on a task's stack.
  const InterruptCheck not_now([] {});
  for (Task& task : tasks_) {
    if (task.state_ == Task::State::ready) task.fiber_->resume();
  }
}

void Convoy::send_all() {
  std::vector<Commands*> lists;
  for (Task& task : tasks_) {
    if (failure_) task.commands.clear();
    lists.push_back(&task.commands);
  }
  dispatcher_.send(lists);
}

void Convoy::run_to_the_end() {
  using enum Task::State;
  while (!tasks_.empty()) {
    run_ready_tasks();
    const int first = std::ranges::max_element(tasks_, {}, &Task::priority)->priority();
    const auto any_first_is = [&](Task::State state) {
      return std::ranges::any_of(
          tasks_, [&](const Task& task) { return task.priority() == first && task.state_ == state; });
    };
    if (!any_first_is(converging)) {
      try {
        send_all();
        if (!failure_ && any_first_is(waiting)) dispatcher_.wait();
        if (!failure_) InterruptCheck::poll();
      } catch (...) {
        failure_ = std::current_exception();
      }
      for (Task& task : tasks_) {
        if (task.state_ == ended) spare_fibers_.push_back(std::move(task.fiber_));
      }
      tasks_.remove_if([](const Task& task) { return task.state_ == ended; });
    }
    for (Task& task : tasks_) {
      if (task.priority() == first) task.state_ = ready;
    }
  }
}

void Convoy::run(std::size_t count, const Work& work) {
  in_waves(nullptr, count, work, [&] {
    // The tasks' commands are sent in another order than they were given in, so what one task frees must not
    // go to another before then.
    const bool was_holding = dispatcher_.allocator().set_holding(true);
    run_to_the_end();
    dispatcher_.allocator().set_holding(was_holding);
    if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  });
}

}  // namespace femto::compute
