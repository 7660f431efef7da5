#include "femto/generate/pdf/pdf_set.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <span>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/pdf/catalogue.hpp"
#include "femto/generate/pdf/set_coupling.hpp"
#include "femto/io/text_file.hpp"

namespace femto::embedded {
std::string_view builtin_pdf_grid();
}  // namespace femto::embedded

namespace femto::generate {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t max_grid_bytes = std::size_t{256} << 20;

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

fs::path member_file(const fs::path& folder, const std::string& name, int member) {
  return folder / fmt::format("{}_{:04}.dat", name, member);
}

// A file that ends between two subgrids looks whole. If it also falls short of the set's QMax, it is either
// cut off or QMax is overstated. Subgrids meet at quark masses, and the members of a set share their knots.
bool is_cut_off(const PdfGrid& grid, const fs::path& other_member) {
  constexpr double above_bottom = 6, below_top = 160, above_top = 180;
  const double end = grid.q.back();
  if (end < above_bottom || (end > below_top && end < above_top)) return true;
  try {
    GridReader reader(io::TextFile::read(other_member, max_grid_bytes));
    PdfGrid other{};
    reader.header();
    reader.read(other);
    return other.q.size() > grid.q.size() &&
           std::ranges::equal(grid.q, std::span(other.q).first(grid.q.size()));
  } catch (const InputError&) {
    return false;  // the other member is absent or damaged, and tells nothing
  }
}

}  // namespace

PdfSet::PdfSet(const std::string& wanted) {
  const fs::path path(wanted);
  std::error_code ignored;
  const auto member = path.has_parent_path() && !fs::exists(path, ignored)
                          ? parse_integer(path.filename().string())
                          : std::nullopt;
  const PdfCatalogue catalogue;
  folder_ = catalogue.find(member || wanted.ends_with('/') ? path.parent_path().string() : wanted);
  name_ = folder_.empty() ? builtin_name : folder_.filename().string();
  const PdfMetadata info = PdfCatalogue::read_info(folder_);
  first_id_ = catalogue.first_id(name_, info);
  error_type_ = info.text("ErrorType");
  members_ = info.whole("NumMembers", 1);
  const std::int64_t chosen = member.value_or(parse_integer(wanted).value_or(first_id_) - first_id_);
  if (chosen < 0 || chosen >= members_)
    throw InputError(fmt::format("the PDF set {} has no member {}", name_, chosen));
  chosen_member_ = static_cast<int>(chosen);
}

PdfGrid PdfSet::read(int member) const {
  const fs::path file = member_file(folder_, name_, member);
  GridReader reader(folder_.empty() ? io::TextFile(file, std::string(embedded::builtin_pdf_grid()))
                                    : io::TextFile::read(file, max_grid_bytes));
  PdfMetadata info = PdfCatalogue::read_info(folder_);
  info.add(file, reader.header());
  if (info.text("Format", "lhagrid1") != "lhagrid1") info.fail("Format", "must be lhagrid1");
  constexpr std::array floors = {-HUGE_VAL, 0.0, 1e-10};
  PdfGrid grid{.floor = floors.at(info.choice("ForcePositive", {"0", "1", "2"}, 0)),
               .alpha_s = tabulate_coupling(info, PdfCatalogue::info_file(folder_)),
               .alpha_s_at_mz = info.number("AlphaS_MZ", 0.118),
               .interpolator = static_cast<PdfInterpolator>(
                   info.choice("Interpolator", {"logcubic", "cubic", "log", "linear"}, 0)),
               .extrapolator = static_cast<PdfExtrapolator>(
                   info.choice("Extrapolator", {"continuation", "nearest", "error"}, 0))};
  reader.read(grid);
  if (grid.q.back() < 0.5 * info.number("QMax", 0) &&
      is_cut_off(grid, member_file(folder_, name_, member == 0 ? 1 : 0))) {
    reader.text().fail(
        fmt::format("the file is cut off: its grid ends at Q = {} GeV, below the set's QMax", grid.q.back()));
  }
  return grid;
}

}  // namespace femto::generate
