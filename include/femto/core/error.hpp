#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace femto {

/// A failure that the caller's input did not cause: a full disk, a lost device.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A mistake in what the caller gave: a setting, a file's contents, a request that cannot be met.
class InputError : public Error {
 public:
  using Error::Error;
  InputError(const std::string& file, std::size_t line, const std::string& cause)
      : Error(file + ":" + std::to_string(line) + ": " + cause) {}
};

/// A mistake in one row of a table in memory. Whoever read the table can say where in its file that row is.
class RowError : public InputError {
 public:
  RowError(std::size_t row, const std::string& cause)
      : InputError("row " + std::to_string(row) + ": " + cause), row_(row) {}

  std::size_t row() const { return row_; }
  std::string cause() const {
    const std::string message = what();
    return message.substr(message.find(':') + 2);
  }

 private:
  std::size_t row_;
};

/// A device or the host could not supply the memory asked for.
class OutOfMemory : public Error {
 public:
  using Error::Error;
};

/// The user stopped the work.
class Interrupted : public Error {
 public:
  Interrupted() : Error("interrupted; no output was written") {}
};

}  // namespace femto
