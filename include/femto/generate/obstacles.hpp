#pragma once

#include <string>
#include <vector>

#include "femto/core/error.hpp"

namespace femto::generate {

/// All that stands in the way of a run. Its message lists every cause.
class Refusal : public InputError {
 public:
  explicit Refusal(std::vector<std::string> causes);
  const std::vector<std::string>& causes() const { return causes_; }

 private:
  std::vector<std::string> causes_;
};

/// Gathers mistakes in the input, so that a user can mend them all at once.
class Obstacles {
 public:
  void add(const std::string& cause);

  /// Runs `step`, and keeps the causes of an `InputError` with `place` in front. Returns whether there was
  /// none.
  template <class Step>
  bool attempt(Step step, const std::string& place = "") {
    try {
      step();
      return true;
    } catch (const Refusal& refusal) {
      for (const std::string& cause : refusal.causes()) add(place + cause);
    } catch (const InputError& error) {
      add(place + error.what());
    }
    return false;
  }

  bool empty() const { return causes_.empty(); }
  /// Further ones are dropped, so a reader may stop looking.
  bool has_room() const;
  /// Throws `Refusal` if there is any.
  void raise() const;

 private:
  std::vector<std::string> causes_;
};

}  // namespace femto::generate
