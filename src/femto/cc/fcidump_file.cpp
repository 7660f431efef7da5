#include "femto/cc/fcidump_file.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/cc/number_lines.hpp"
#include "femto/cc/occupied_orbitals.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

// The settings between `&FCI` and `&END`.
class Namelist {
 public:
  explicit Namelist(io::TextFile& text) {
    std::string body;
    for (bool has_begun = false, has_ended = false; !has_ended;) {
      if (!text.next()) text.fail(has_begun ? "the file is cut off: there is no &END" : "there is no &FCI");
      std::string line = to_lower(trim(strip_comment(text.line(), "!#")));
      if (line.empty()) continue;
      if (!std::exchange(has_begun, true)) {
        if (!line.starts_with("&fci") && !line.starts_with("$fci"))
          text.fail("an FCIDUMP starts with &FCI, not " + quote(trim(text.line())));
        line.erase(0, 4);
      }
      const std::size_t end = line.find_first_of("&$/");
      has_ended = end != std::string::npos;
      body += line.substr(0, end) + " ";
    }
    std::string_view name;
    for (const std::string_view between : split(body, "=")) {
      const std::vector<std::string_view> words = split(between, " \t,;");
      if (words.empty()) continue;
      const bool is_last = body.find('=', words.back().data() - body.data()) == std::string::npos;
      values_[std::string(name)].assign(words.begin(), words.end() - (is_last ? 0 : 1));
      name = words.back();
    }
  }

  std::vector<std::string> values(const std::string& name) const {
    const auto found = values_.find(name);
    return found == values_.end() ? std::vector<std::string>() : found->second;
  }
  std::string value(const std::string& name, const std::string& otherwise = "") const {
    const std::vector<std::string> all = values(name);
    return all.empty() ? otherwise : all.front();
  }

 private:
  std::map<std::string, std::vector<std::string>> values_;
};

// Each of the eight orders of (ij|kl) once. A row is made when the file first has an element of it.
struct Integrals {
  explicit Integrals(int orbitals) : core(triangle(orbitals, 0)), repulsion(core.size()) {}

  static std::size_t triangle(std::size_t i, std::size_t j) {
    return std::max(i, j) * (std::max(i, j) + 1) / 2 + std::min(i, j);
  }
  double& slot(int i, int j, int k, int l) {
    const std::size_t left = triangle(i, j), right = triangle(k, l), row = std::max(left, right);
    repulsion[row].resize(row + 1);
    return repulsion[row][std::min(left, right)];
  }
  /// <pq|V|rs> for spin orbitals, whose lowest bit is the spin.
  double direct(int p, int q, int r, int s) const {
    if ((((p ^ r) | (q ^ s)) & 1) != 0) return 0;
    const std::size_t left = triangle(p / 2, r / 2), right = triangle(q / 2, s / 2);
    const std::vector<double>& row = repulsion[std::max(left, right)];
    return row.empty() ? 0 : row[std::min(left, right)];
  }

  std::optional<double> constant;
  std::map<int, double> orbital_energies;
  std::vector<double> core;
  std::vector<std::vector<double>> repulsion;
};

void read_integral(const NumberLines& lines, int orbitals, Integrals& integrals) {
  lines.require_fields(5, "value i j k l");
  if (lines.size() > 5) lines.fail("a line has the five fields 'value i j k l', and a real value");
  const auto index = [&](int field) {
    return static_cast<int>(lines.whole(field, "an index", 0, orbitals)) - 1;
  };
  const int i = index(1), j = index(2), k = index(3), l = index(4);
  const double value = lines.real(0);
  const auto assign = [&](double& element) {
    if (element != 0 && std::abs(element - value) > 1e-6 * (1 + std::abs(value)))
      lines.fail(
          "this integral was given before, with another value; the orbitals must be real and restricted");
    element = value;
  };
  if (std::min({i, j, k, l}) >= 0) {
    assign(integrals.slot(i, j, k, l));
  } else if (k >= 0 || l >= 0 || (i < 0 && j >= 0)) {
    lines.fail("the indices are none of 'i j k l', 'i j 0 0', 'i 0 0 0' and '0 0 0 0'");
  } else if (j >= 0) {
    assign(integrals.core[Integrals::triangle(i, j)]);
  } else if (i < 0) {
    assign(integrals.constant ? *integrals.constant : integrals.constant.emplace());
  } else {
    integrals.orbital_energies[i] = value;
  }
}

// Its orbital p is the file's order[p].
Hamiltonian molecule_of(const std::shared_ptr<const Integrals>& integrals, int electrons,
                        const std::vector<int>& order) {
  Hamiltonian made{.occupied = electrons, .constant = integrals->constant.value(), .is_thread_safe = true};
  std::vector<int> in_file;
  for (const int orbital : order) {
    for (const int spin : {0, 1}) {
      made.basis.states.push_back({spin});
      in_file.push_back(2 * orbital + spin);
    }
  }
  made.one_body = [integrals, order](int p, int q) {
    return p % 2 == q % 2 ? integrals->core[Integrals::triangle(order[p / 2], order[q / 2])] : 0;
  };
  made.two_body = [integrals, in_file](int p, int q, int r, int s) {
    p = in_file[p], q = in_file[q], r = in_file[r], s = in_file[s];
    return integrals->direct(p, q, r, s) - integrals->direct(p, q, s, r);
  };
  return made;
}

// Molpro, Psi4 and others sort the orbitals by irreducible representation, and do not say which are occupied.
std::vector<int> occupied_first(const std::shared_ptr<const Integrals>& integrals, int orbitals,
                                int electrons, const std::string& name, Progress& progress) {
  std::vector<int> order(orbitals);
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> energies;
  if (std::ssize(integrals->orbital_energies) == orbitals) {
    for (const auto& [orbital, energy] : integrals->orbital_energies) energies.push_back(energy);
  }
  OccupiedOrbitals occupied =
      find_occupied_orbitals(molecule_of(integrals, electrons, order), energies, progress);
  if (!occupied.doubt.empty()) progress.warn(fmt::format("{}: {}", name, occupied.doubt));
  if (occupied.orbitals.back() >= electrons / 2) {
    std::ranges::stable_partition(order,
                                  [&](int p) { return std::ranges::binary_search(occupied.orbitals, p); });
    for (int& orbital : occupied.orbitals) ++orbital;
    progress.note(fmt::format("the orbitals of {} are not in order of energy; the occupied ones are {}", name,
                              fmt::join(occupied.orbitals, " ")));
  }
  return order;
}

}  // namespace

Hamiltonian read_fcidump(const std::filesystem::path& file, Progress& progress) {
  return parse_fcidump(io::TextFile::read(file, NumberLines::max_file_bytes), progress);
}

Hamiltonian parse_fcidump(io::TextFile text, Progress& progress) {
  constexpr int max_orbitals = 500;
  const Namelist settings(text);
  const auto count = [&](const char* name, int most) {
    const auto value = parse_integer(settings.value(to_lower(name)));
    if (!value || *value < 1 || *value > most)
      text.fail(fmt::format("the header needs {}, a whole number from 1 to {}", name, most));
    return static_cast<int>(*value);
  };
  const int orbitals = count("NORB", max_orbitals), electrons = count("NELEC", 2 * orbitals);
  if (electrons % 2 != 0 || parse_integer(settings.value("ms2", "0")) != 0)
    text.fail("this is an open shell: NELEC must be even, and MS2 = 0");
  for (const char* name : {"uhf", "iuhf", "trel"}) {
    if (parse_boolean(settings.value(name, "0")) != false)
      text.fail("unrestricted and relativistic orbitals are not supported");
  }
  for (const std::string& projection : settings.values("symlz")) {
    if (parse_integer(projection.substr(projection.find('*') + 1)) != 0)  // 3*0 is three zeros
      text.fail("orbitals with SYMLZ other than 0 are complex, and not supported");
  }

  const std::string name = text.name();
  const double size = static_cast<double>(text.text().size());
  const auto integrals = std::make_shared<Integrals>(orbitals);
  NumberLines lines(std::move(text));
  for (std::size_t read = 0; lines.next(); ++read) {
    constexpr double line_bytes = 40;
    if (read % 65536 == 65535) progress.update("reading", line_bytes * static_cast<double>(read) / size);
    read_integral(lines, orbitals, *integrals);
  }
  // The format has no count, but every writer ends with this line.
  if (!integrals->constant)
    lines.fail("the file is cut off: it lacks the line 'E0 0 0 0 0'; if the constant is zero, add that line");
  for (int i = 0; i < orbitals; ++i) {
    if (integrals->core[Integrals::triangle(i, i)] != 0) continue;
    progress.warn(fmt::format("{} has no one-body energy for orbital {}; is it whole?", name, i + 1));
    break;
  }

  return molecule_of(integrals, electrons, occupied_first(integrals, orbitals, electrons, name, progress));
}

}  // namespace femto::cc
