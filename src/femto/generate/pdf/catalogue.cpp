#include "femto/generate/pdf/catalogue.hpp"

#include <algorithm>
#include <cstdlib>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/pdf/pdf_set.hpp"
#include "femto/io/text_file.hpp"

namespace femto::embedded {
std::string_view builtin_pdf_info();
}  // namespace femto::embedded

namespace femto::generate {
namespace {

namespace fs = std::filesystem;

// The lines of LHAPDF's pdfsets.index that production cards use, for machines that lack that file.
constexpr std::pair<int, const char*> common_pdf_sets[] = {
    {10042, "cteq6l1"},
    {10800, "CT10"},
    {11000, "CT10nlo"},
    {13000, "CT14nnlo"},
    {13100, "CT14nlo"},
    {14000, "CT18NNLO"},
    {14400, "CT18NLO"},
    {21000, "MSTW2008lo68cl"},
    {25100, "MMHT2014nlo68cl"},
    {25300, "MMHT2014nnlo68cl"},
    {27400, "MSHT20nnlo_as118"},
    {90400, "PDF4LHC15_nlo_30_pdfas"},
    {91200, "PDF4LHC15_nnlo_100_pdfas"},
    {93300, "PDF4LHC21_40_pdfas"},
    {230000, "NNPDF23_nlo_as_0119"},
    {244600, "NNPDF23_nlo_as_0118_qed"},
    {244800, "NNPDF23_nlo_as_0119_qed"},
    {246800, "NNPDF23_lo_as_0119_qed"},
    {247000, "NNPDF23_lo_as_0130_qed"},
    {260000, "NNPDF30_nlo_as_0118"},
    {260400, "NNPDF30_nlo_as_0118_nf_4"},
    {261000, "NNPDF30_nnlo_as_0118"},
    {262000, "NNPDF30_lo_as_0118"},
    {262400, "NNPDF30_lo_as_0118_nf_4"},
    {263000, "NNPDF30_lo_as_0130"},
    {263400, "NNPDF30_lo_as_0130_nf_4"},
    {292000, "NNPDF30_nlo_nf_4_pdfas"},
    {292200, "NNPDF30_nlo_nf_5_pdfas"},
    {303400, "NNPDF31_nlo_as_0118"},
    {303600, "NNPDF31_nnlo_as_0118"},
    {304400, "NNPDF31_nnlo_as_0118_hessian"},
    {305800, "NNPDF31_nlo_hessian_pdfas"},
    {306000, "NNPDF31_nnlo_hessian_pdfas"},
    {315000, "NNPDF31_lo_as_0118"},
    {315200, "NNPDF31_lo_as_0130"},
    {320500, "NNPDF31_nlo_as_0118_nf_4"},
    {320900, "NNPDF31_nnlo_as_0118_nf_4"},
    {324900, "NNPDF31_nlo_as_0118_luxqed"},
    {325100, "NNPDF31_nnlo_as_0118_luxqed"},
    {325300, "NNPDF31_nnlo_as_0118_mc_hessian_pdfas"},
    {325500, "NNPDF31_nnlo_as_0118_nf_4_mc_hessian"},
    {331100, "NNPDF40_nnlo_as_01180"},
    {331500, "NNPDF40_nnlo_as_01180_hessian"},
    {331700, "NNPDF40_nlo_as_01180"},
    {331900, "NNPDF40_lo_as_01180"},
};

// The index does not say how many members a set has. The largest have 1000 replicas and their mean.
constexpr int highest_usual_member = 1000;

std::vector<fs::path> lhapdf_places() {
  const auto variable = [](const char* name) {
    return std::string(std::getenv(name) != nullptr ? std::getenv(name) : "");
  };
  const std::string places = variable("LHAPDF_DATA_PATH") + ":" + variable("LHAPATH") + ":" +
                             variable("CONDA_PREFIX") +
                             "/share/LHAPDF:/usr/local/share/LHAPDF:/usr/share/LHAPDF";
  const std::vector<std::string_view> each = split(places, ":");
  return {each.begin(), each.end()};
}

std::vector<fs::path> lhapdf_files(const char* name) {
  std::vector<fs::path> files;
  for (const fs::path& place : lhapdf_places()) {
    std::error_code ignored;
    if (fs::exists(place / name, ignored)) files.push_back(place / name);
  }
  return files;
}

// By name. The first place on the path hides the later ones, and those hide the built-in set.
std::map<std::string, fs::path> installed_sets() {
  std::map<std::string, fs::path> sets;
  for (const fs::path& place : lhapdf_places()) {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(place, ignored)) {
      if (fs::exists(PdfCatalogue::info_file(entry.path()), ignored))
        sets.emplace(entry.path().filename(), entry.path());
    }
  }
  sets.emplace(PdfSet::builtin_name, fs::path());
  return sets;
}

std::string how_to_install(const std::string& name) {
  return fmt::format(
      "install it with `lhapdf install {}`, and name the folder that it goes into in LHAPDF_DATA_PATH", name);
}

}  // namespace

fs::path PdfCatalogue::info_file(const fs::path& folder) {
  return folder / (folder.filename().string() + ".info");
}

PdfMetadata PdfCatalogue::read_info(const fs::path& folder) {
  PdfMetadata info;
  if (folder.empty()) {
    info.add(PdfSet::builtin_name, std::string(embedded::builtin_pdf_info()));
    return info;
  }
  if (const std::vector<fs::path> defaults = lhapdf_files("lhapdf.conf"); !defaults.empty()) {
    info.add(defaults[0], io::TextFile::read(defaults[0]).text());
    info.erase("AlphaS_Type");  // a set that names none shows it by what it holds
  }
  info.add(info_file(folder), io::TextFile::read(info_file(folder)).text());
  return info;
}

std::map<std::int64_t, std::string> PdfCatalogue::read_index() {
  std::map<std::int64_t, std::string> index;  // of two lines for an id, the first counts
  for (const fs::path& file : lhapdf_files("pdfsets.index")) {
    for (io::TextFile text = io::TextFile::read(file); text.next();) {
      const std::vector<std::string_view> words = split(strip_comment(text.line()));
      if (words.empty()) continue;
      const std::optional<std::int64_t> id = parse_integer(words[0]);
      if (!id || !std::in_range<int>(*id) || words.size() < 2)
        text.fail("expected an id and a PDF set's name");
      if (*id > 0) index.emplace(*id, words[1]);
    }
  }
  index.insert(std::begin(common_pdf_sets), std::end(common_pdf_sets));
  return index;
}

int PdfCatalogue::first_id(const std::string& name, const PdfMetadata& info) const {
  const auto listed = std::ranges::find(index_, name, &decltype(index_)::value_type::second);
  // A set that has not been given an id may hold any placeholder in its place.
  const std::int64_t id =
      listed != index_.end() ? listed->first : parse_integer(info.text("SetIndex")).value_or(0);
  const bool is_taken = listed == index_.end() && index_.contains(id);
  const bool fits = id > 0 && std::in_range<int>(id) && std::in_range<int>(id + info.whole("NumMembers", 1));
  return fits && !is_taken ? static_cast<int>(id) : 0;
}

fs::path PdfCatalogue::find(const std::string& wanted) const {
  std::error_code ignored;
  fs::path path = fs::weakly_canonical(fs::absolute(wanted, ignored), ignored);
  if (path.extension() == ".info" && fs::exists(path, ignored)) return path.parent_path();
  if (fs::exists(info_file(path), ignored)) return path;
  if (const std::optional<std::int64_t> id = parse_integer(wanted)) return find_id(*id);

  std::vector<std::string> names;
  for (const auto& [name, folder] : installed_sets()) {
    if (name == wanted) return folder;
    names.push_back(name);
  }
  if (wanted.find('/') != std::string::npos) {
    throw InputError(fmt::format("cannot find the PDF set {}: there is no file {}", quote(wanted),
                                 info_file(wanted).string()));
  }
  // An official name is no misspelling of its installed neighbour.
  const bool is_listed = std::ranges::count(index_, wanted, &decltype(index_)::value_type::second) > 0;
  throw InputError(fmt::format("cannot find the PDF set {}: give its folder, or {}{}", quote(wanted),
                               how_to_install(wanted), is_listed ? "" : suggest(wanted, names)));
}

fs::path PdfCatalogue::find_id(std::int64_t id) const {
  const std::map<std::string, fs::path> sets = installed_sets();
  const auto holds_id = [&](const std::string& name) {
    const PdfMetadata info = read_info(sets.at(name));
    const int first = first_id(name, info);
    return first > 0 && id >= first && id - first < info.whole("NumMembers", 1);
  };
  const auto above = index_.upper_bound(id);
  const auto [first, listed] = above != index_.begin() ? *std::prev(above) : decltype(index_)::value_type();
  if (sets.contains(listed) && holds_id(listed)) return sets.at(listed);

  std::vector<std::string> claimants;
  for (const auto& [name, folder] : sets) {
    try {
      if (!index_.contains(id) && holds_id(name)) claimants.push_back(name);
    } catch (const InputError&) {
      continue;  // a broken set that was not asked for is no reason to stop
    }
  }
  if (claimants.size() == 1) return sets.at(claimants[0]);
  if (claimants.size() > 1) {
    throw InputError(fmt::format("the PDF sets {} and {} both claim the id {}: give one of them by its name",
                                 claimants[0], claimants[1], id));
  }

  // Without a whole index, an id between two known ones may well belong to a third set.
  const bool is_known =
      !listed.empty() &&
      (id == first || (id - first <= highest_usual_member && !lhapdf_files("pdfsets.index").empty()));
  if (!is_known) {
    throw InputError(
        fmt::format("cannot find the PDF set '{}': look up that id's NAME in LHAPDF's pdfsets.index, {}", id,
                    how_to_install("NAME")));
  }
  if (sets.contains(listed) && !sets.at(listed).empty())
    throw InputError(fmt::format("the id {} would be member {} of the PDF set {}, which has no such member",
                                 id, id - first, listed));
  throw InputError(fmt::format("the id {} names the PDF set {}, which is missing: {}", id, listed,
                               how_to_install(listed)));
}

}  // namespace femto::generate
