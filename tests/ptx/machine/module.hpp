#pragma once

// The PTX of one source file, cut into tokens, with the places of its functions and variables.

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace femto::ptx {

/// Reads tokens in order, and throws `Fault` at one that it does not expect.
class Tokens {
 public:
  explicit Tokens(std::span<const std::string_view> tokens) : rest_(tokens) {}

  bool empty() const { return rest_.empty(); }
  std::string_view peek(std::size_t ahead = 0) const { return ahead < rest_.size() ? rest_[ahead] : ""; }
  std::string_view take();
  bool accept(std::string_view token);
  void expect(std::string_view token);
  void skip_past(std::string_view token);

  bool is_at_number() const;
  /// The bits of an integer, or of a real number such as `0f3F800000`.
  std::uint64_t number();

 private:
  std::span<const std::string_view> rest_;
};

/// As in `.align 8 .b8 name[16]`, which follows the name of a state space.
struct Declaration {
  explicit Declaration(Tokens& tokens);

  std::string_view name;
  std::size_t alignment = 0, element_bytes = 0, bytes = 0;
};

class Module {
 public:
  explicit Module(std::string text);
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  /// From the `.entry` or `.func` of a function's definition on, or from a variable's state space.
  Tokens definition(std::string_view name) const;

 private:
  std::string text_;
  std::vector<std::string_view> tokens_;
  std::unordered_map<std::string_view, Tokens> definitions_;
};

}  // namespace femto::ptx
