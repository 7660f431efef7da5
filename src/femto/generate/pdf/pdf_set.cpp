#include "femto/generate/pdf/pdf_set.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <deque>
#include <optional>

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/io/text_file.hpp"

namespace femto::embedded {
std::string_view builtin_pdf_info();
std::string_view builtin_pdf_grid();
}  // namespace femto::embedded

namespace femto::generate {
namespace {

namespace fs = std::filesystem;

constexpr int builtin_id = 247000;
constexpr std::size_t max_grid_bytes = std::size_t{256} << 20;

/// YAML settings, where a member's own header wins over its set's.
class Metadata {
 public:
  void add(const std::string& file, const std::string& yaml) {
    try {
      const YAML::Node node = YAML::Load(yaml);
      if (node.IsMap()) sources_.emplace_front(file, node);
    } catch (const YAML::Exception& error) {
      throw InputError(file, error.mark.line + 1, error.msg);
    }
  }

  template <class T>
  T get(const char* key, T fallback) const {
    for (const auto& [file, settings] : sources_) {
      const YAML::Node value = settings[key];
      try {
        if (value) return value.as<T>();
      } catch (const YAML::Exception&) {
        throw InputError(file, value.Mark().line + 1, fmt::format("{} has a value of the wrong kind", key));
      }
    }
    return fallback;
  }

 private:
  std::deque<std::pair<std::string, YAML::Node>> sources_;  // the strongest first
};

fs::path info_file(const fs::path& folder) { return folder / (folder.filename().string() + ".info"); }

Metadata read_info(const fs::path& folder) {
  Metadata info;
  info.add(info_file(folder), folder.empty() ? std::string(embedded::builtin_pdf_info())
                                             : io::TextFile::read(info_file(folder)).text());
  return info;
}

std::vector<fs::path> installed_sets() {
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const std::string places = variable("LHAPDF_DATA_PATH") + ":" + variable("LHAPATH") + ":" +
                             variable("CONDA_PREFIX") +
                             "/share/LHAPDF:/usr/local/share/LHAPDF:/usr/share/LHAPDF";
  std::vector<fs::path> sets;
  for (const std::string_view place : split(places, ":")) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (fs::exists(info_file(entry.path()), ignored)) sets.push_back(entry.path());
    }
  }
  return sets;
}

bool holds_id(const fs::path& folder, std::int64_t id) {
  try {
    const Metadata info = read_info(folder);
    const int first = info.get("SetIndex", 0);
    return first > 0 && id >= first && id - first < info.get("NumMembers", 1);
  } catch (const InputError&) {
    return false;  // a broken set that was not asked for is no reason to stop
  }
}

// An empty path stands for the built-in set.
fs::path find_set(const std::string& wanted) {
  std::error_code ignored;
  fs::path path = fs::weakly_canonical(fs::absolute(wanted, ignored), ignored);
  if (path.extension() == ".info" && fs::exists(path, ignored)) return path.parent_path();
  if (fs::exists(info_file(path), ignored)) return path;

  const std::optional<std::int64_t> id = parse_integer(wanted);
  std::vector<std::string> names = {PdfSet::builtin_name};
  for (const fs::path& folder : installed_sets()) {
    if (id ? holds_id(folder, *id) : folder.filename() == wanted) return folder;
    names.push_back(folder.filename());
  }
  if (wanted == PdfSet::builtin_name || id == builtin_id) return {};
  throw InputError(fmt::format(
      "cannot find the PDF set {}: give its folder, or name that folder's parent in LHAPDF_DATA_PATH{}",
      quote(wanted), suggest(wanted, names)));
}

class GridReader {
 public:
  explicit GridReader(io::TextFile text) : text_(std::move(text)) {}

  std::string header() {
    std::string yaml;
    while (text_.next() && trim(text_.line()) != "---") yaml.append(text_.line()) += '\n';
    return yaml;
  }

  void read(PdfGrid& grid) {
    std::vector<std::vector<double>> subgrids;  // each as [x][q][flavour]
    std::vector<std::size_t> q_counts;
    while (next_line()) {
      const std::vector<double> x = knots("x");
      if (x.back() > 1 || (!subgrids.empty() && x != grid.x))
        text_.fail("the x knots must be at most 1, and the same in every subgrid");
      grid.x = x;
      need_line();
      const std::vector<double> q = knots("Q");
      if (!grid.q.empty() && q.front() != grid.q.back())
        text_.fail("a subgrid must start at the Q where the last one ends");
      grid.q.insert(grid.q.end(), q.begin(), q.end());
      q_counts.push_back(q.size());
      need_line();
      std::vector<int> flavours;
      for (const double id : numbers())
        flavours.push_back(id == 0 ? 21 : static_cast<int>(std::clamp(id, -1e9, 1e9)));
      if (!subgrids.empty() && flavours != grid.flavours)
        text_.fail("every subgrid must have the same flavours");
      grid.flavours = flavours;
      subgrids.push_back(values(x.size() * q.size(), flavours.size()));
    }
    if (subgrids.empty()) text_.fail("the file is cut off: it holds no grid");

    for (std::size_t f = 0; f < grid.flavours.size(); ++f) {
      for (std::size_t i = 0; i < grid.x.size(); ++i) {
        for (std::size_t s = 0; s < subgrids.size(); ++s) {
          for (std::size_t j = 0; j < q_counts[s]; ++j)
            grid.values.push_back(subgrids[s][(i * q_counts[s] + j) * grid.flavours.size() + f]);
        }
      }
    }
  }

  const io::TextFile& text() const { return text_; }

 private:
  bool next_line() {
    while (text_.next()) {
      if (!trim(strip_comment(text_.line())).empty()) return true;
    }
    return false;
  }

  void need_line() {
    if (!next_line()) text_.fail("the file is cut off inside a subgrid");
  }

  std::vector<double> numbers() const {
    const auto words = split(strip_comment(text_.line()));
    std::vector<double> all(words.size());
    std::ranges::transform(words, all.begin(), [&](std::string_view word) { return text_.number(word); });
    return all;
  }

  std::vector<double> knots(const char* axis) const {
    std::vector<double> all = numbers();
    if (all.size() < 2 || all.front() <= 0 ||
        std::ranges::adjacent_find(all, std::greater_equal{}) != all.end()) {
      text_.fail(fmt::format("expected two or more positive {} knots in rising order", axis));
    }
    return all;
  }

  std::vector<double> values(std::size_t rows, std::size_t flavours) {
    std::vector<double> all;
    for (need_line(); trim(text_.line()) != "---"; need_line()) {
      const std::size_t words = split(strip_comment(text_.line())).size();
      if (words != flavours)
        text_.fail(
            fmt::format("expected {} values but found {}; the file is damaged or cut off", flavours, words));
      for (const double value : numbers()) all.push_back(value);
    }
    if (all.size() != rows * flavours)
      text_.fail(fmt::format("the subgrid has {} rows and not {}", all.size() / flavours, rows));
    return all;
  }

  io::TextFile text_;
};

CouplingTable read_coupling(const Metadata& info, const std::string& file) {
  if (to_lower(info.get<std::string>("AlphaS_Type", "ipol")) != "ipol") {
    throw InputError(file + ": only a tabulated alpha_s (AlphaS_Type: ipol) is supported");
  }
  CouplingTable table{info.get<std::vector<double>>("AlphaS_Qs", {}),
                      info.get<std::vector<double>>("AlphaS_Vals", {})};
  const auto positive = [](double value) { return value > 0 && std::isfinite(value); };
  if (table.q.size() < 2 || table.q.size() != table.values.size() || !std::ranges::is_sorted(table.q) ||
      table.q[0] == table.q[1] || table.q.back() == table.q.end()[-2] ||
      !std::ranges::all_of(table.q, positive) || !std::ranges::all_of(table.values, positive)) {
    throw InputError(file +
                     ": AlphaS_Qs and AlphaS_Vals are missing, cut off, or not positive with rising Q");
  }
  return table;
}

}  // namespace

PdfSet::PdfSet(const std::string& wanted) {
  const fs::path path(wanted);
  std::error_code ignored;
  const auto member = path.has_parent_path() && !fs::exists(path, ignored)
                          ? parse_integer(path.filename().string())
                          : std::nullopt;
  folder_ = find_set(member                  ? path.parent_path().string()
                     : wanted.ends_with('/') ? path.parent_path().string()
                                             : wanted);
  name_ = folder_.empty() ? builtin_name : folder_.filename().string();
  const Metadata info = read_info(folder_);
  first_id_ = std::max(0, info.get("SetIndex", 0));
  error_type_ = info.get<std::string>("ErrorType", "");
  members_ = info.get("NumMembers", 1);
  const std::int64_t chosen = member.value_or(parse_integer(wanted).value_or(first_id_) - first_id_);
  if (chosen < 0 || chosen >= members_)
    throw InputError(fmt::format("the PDF set {} has no member {}", name_, chosen));
  chosen_member_ = static_cast<int>(chosen);
}

PdfGrid PdfSet::read(int member) const {
  const fs::path file = folder_ / fmt::format("{}_{:04}.dat", name_, member);
  GridReader reader(folder_.empty() ? io::TextFile(file, std::string(embedded::builtin_pdf_grid()))
                                    : io::TextFile::read(file, max_grid_bytes));
  Metadata info = read_info(folder_);
  info.add(file, reader.header());
  if (info.get<std::string>("Format", "lhagrid1") != "lhagrid1")
    throw InputError(file.string() + ": the format is not lhagrid1");
  if (!to_lower(info.get<std::string>("Interpolator", "logcubic")).ends_with("cubic")) {
    throw InputError(file.string() + ": only the log-cubic interpolator is supported");
  }
  const int force_positive = info.get("ForcePositive", 0);
  PdfGrid grid{.floor = force_positive == 0   ? -HUGE_VAL
                        : force_positive == 1 ? 0
                                              : 1e-10,
               .alpha_s = read_coupling(info, info_file(folder_)),
               .alpha_s_at_mz = info.get("AlphaS_MZ", 0.118)};
  reader.read(grid);
  // A file that ends between two subgrids looks whole, but falls short of the range that its set declares.
  if (grid.q.back() < 0.5 * info.get("QMax", 0.0))
    reader.text().fail("the file is cut off: its grid ends below the set's QMax");
  return grid;
}

}  // namespace femto::generate
