#include "femto/generate/pdf/metadata.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <yaml-cpp/yaml.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::generate {

void PdfMetadata::add(const std::string& file, const std::string& yaml) {
  try {
    const YAML::Node settings = YAML::Load(yaml);
    if (!settings.IsMap()) return;
    for (const auto& setting : settings) {
      const YAML::Node& value = setting.second;
      if (value.IsNull()) continue;
      Entry entry{file, static_cast<std::size_t>(setting.first.Mark().line) + 1};
      if (value.IsScalar()) entry.scalar = value.Scalar();
      if (value.IsSequence()) {
        for (const YAML::Node& item : value) entry.list.push_back(item.Scalar());
      }
      entries_.insert_or_assign(setting.first.Scalar(), std::move(entry));
    }
  } catch (const YAML::Exception& error) {
    throw InputError(file, error.mark.line + 1, error.msg);
  }
}

std::string PdfMetadata::text(const std::string& key, const std::string& fallback) const {
  if (!has(key)) return fallback;
  const std::optional<std::string>& scalar = entries_.at(key).scalar;
  if (!scalar) fail(key, "must be a single value");
  return *scalar;
}

double PdfMetadata::number(const std::string& key, double fallback) const {
  return has(key) ? to_number(key, text(key)) : fallback;
}

int PdfMetadata::whole(const std::string& key, int fallback) const {
  if (!has(key)) return fallback;
  const std::optional<std::int64_t> value = parse_integer(text(key));
  if (!value || !std::in_range<int>(*value)) fail(key, "must be a whole number, not " + quote(text(key)));
  return static_cast<int>(*value);
}

std::vector<double> PdfMetadata::numbers(const std::string& key) const {
  if (!has(key)) return {};
  const std::vector<std::string>& words = entries_.at(key).list;
  if (words.empty()) fail(key, "must be a list of numbers");
  std::vector<double> all(words.size());
  std::ranges::transform(words, all.begin(), [&](const std::string& word) { return to_number(key, word); });
  return all;
}

int PdfMetadata::choice(const std::string& key, const std::vector<std::string>& names, int fallback) const {
  if (!has(key)) return fallback;
  const auto found = std::ranges::find(names, to_lower(text(key)));
  if (found == names.end())
    fail(key, fmt::format("must be one of {}, not {}", fmt::join(names, ", "), quote(text(key))));
  return static_cast<int>(found - names.begin());
}

void PdfMetadata::fail(const std::string& key, const std::string& cause) const {
  const Entry& entry = entries_.at(key);
  throw InputError(entry.file, entry.line, key + " " + cause);
}

double PdfMetadata::to_number(const std::string& key, const std::string& word) const {
  const std::optional<double> value = parse_number(word);
  if (!value || !std::isfinite(*value)) fail(key, "needs a finite number, not " + quote(word));
  return *value;
}

}  // namespace femto::generate
