#pragma once

#include <string_view>

namespace femto {

/// How long work talks to its caller, always from the calling thread. This base class is silent.
class Progress {
 public:
  virtual ~Progress() = default;

  /// Called often. An implementation stops the work by throwing `Interrupted`.
  virtual void update(std::string_view /*task*/, double /*fraction_done*/) {}
  /// Something that the user may like to know.
  virtual void note(std::string_view /*text*/) {}
  /// Something that may make the result differ from what the user meant.
  virtual void warn(std::string_view /*text*/) {}

  static Progress& silent() {
    static Progress instance;
    return instance;
  }
};

}  // namespace femto
