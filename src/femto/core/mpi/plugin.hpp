#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace femto {

/// What the MPI plug-in offers. It alone links MPI, so that femto runs where there is none.
class MpiWorld {
 public:
  virtual ~MpiWorld() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  /// See `Ranks::exchange`.
  virtual std::vector<std::string> exchange(std::span<const std::string_view> messages,
                                            const std::function<void()>& while_waiting) = 0;
  /// Waits for the other ranks to do the same.
  virtual void leave() noexcept = 0;
};

struct MpiPlugin {
  MpiWorld* (*join)();
};

}  // namespace femto
