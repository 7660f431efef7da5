#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "femto/generate/model/ufo/evaluator.hpp"

namespace femto::generate::ufo {

/// One of a model's files, as the objects `variable = Class(key = value, ...)` that it makes.
class PythonFile {
 public:
  class Object {
   public:
    Object(const PythonFile& file, const Assignment& assignment);

    std::string variable;
    std::string place;  ///< as `FILE:LINE: `
    std::string kind;   ///< the class, or the method in `x = y.anti()`
    std::string owner;  ///< of that method
    std::string error;  ///< why it could not be read; asking for any key then throws this

    /// Null if it lacks the key.
    const Expression* find(std::string_view key) const;
    /// These throw `InputError` if the key is missing or its value is of another type.
    const Expression& at(std::string_view key) const;
    std::string text(std::string_view key) const { return file_->text_of(at(key)); }
    std::span<const Expression> list(std::string_view key) const;
    /// Of a number, or of a text that holds an expression. It never throws, but keeps the mistake.
    Formula formula(std::string_view key) const;

   private:
    friend class PythonFile;
    const PythonFile* file_;
    std::vector<std::pair<std::string_view, const Expression*>> values_;
  };

  /// Throws `InputError` as `parse_assignments` does.
  PythonFile(std::string name, std::string_view text);
  PythonFile(const PythonFile&) = delete;
  PythonFile& operator=(const PythonFile&) = delete;

  const std::vector<Object>& objects() const { return objects_; }
  /// Of a text in quotes, a variable that holds one, or a sum of such.
  std::string text_of(const Expression& expression) const;

 private:
  std::string name_;
  std::vector<Assignment> assignments_;
  std::vector<Object> objects_;
  std::multimap<std::string, std::pair<std::uint32_t, std::string>, std::less<>> texts_;  // with their lines
};

/// The variable that `Module.variable` or a plain name refers to.
const std::string& variable_in(const Expression& reference);
/// The items of a list, or else the expression alone.
std::span<const Expression> items_of(const Expression& expression);

}  // namespace femto::generate::ufo
