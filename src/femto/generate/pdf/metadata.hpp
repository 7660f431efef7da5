#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace femto::generate {

/// The YAML settings of an LHAPDF set. They come from lhapdf.conf, the set's .info file and a member's
/// header, and the last value of a key wins, within one file too.
class PdfMetadata {
 public:
  /// A key with a blank value says nothing.
  void add(const std::string& file, const std::string& yaml);
  void erase(const std::string& key) { entries_.erase(key); }

  bool has(const std::string& key) const { return entries_.contains(key); }
  std::string text(const std::string& key, const std::string& fallback = "") const;
  double number(const std::string& key, double fallback) const;
  int whole(const std::string& key, int fallback) const;
  std::vector<double> numbers(const std::string& key) const;
  /// The position of the value among lower-case `names`.
  int choice(const std::string& key, const std::vector<std::string>& names, int fallback) const;

  /// Throws `InputError` with the file and line of a key that is there.
  [[noreturn]] void fail(const std::string& key, const std::string& cause) const;

 private:
  struct Entry {
    std::string file;
    std::size_t line;
    std::optional<std::string> scalar;
    std::vector<std::string> list;
  };
  double to_number(const std::string& key, const std::string& word) const;

  std::map<std::string, Entry> entries_;
};

}  // namespace femto::generate
