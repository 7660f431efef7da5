#include "femto/cc/files/fcidump_file.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/cc/files/molecular_integrals.hpp"
#include "femto/cc/files/number_lines.hpp"
#include "femto/cc/files/occupied_orbitals.hpp"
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

// Refuses what the header says is not a closed shell in real spatial orbitals.
void check_kind_of_orbitals(const Namelist& settings, int electrons, const io::TextFile& text) {
  if (electrons % 2 != 0 || parse_integer(settings.value("ms2", "0")) != 0)
    text.fail("this is an open shell: NELEC must be even, and MS2 = 0");
  const auto is_on = [&](const char* name) { return parse_boolean(settings.value(name, "0")) != false; };
  if (is_on("uhf") || is_on("iuhf") || is_on("trel") || is_on("igeneral"))
    text.fail("unrestricted, relativistic and other spin orbitals are not supported");
  if (is_on("ksym") || is_on("nprop") || is_on("propbitlen"))
    text.fail("orbitals with a k-point symmetry (KSYM, NPROP) are complex, and not supported");
  for (const std::string& projection : settings.values("symlz")) {
    if (parse_integer(projection.substr(projection.find('*') + 1)) != 0)  // 3*0 is three zeros
      text.fail("orbitals with SYMLZ other than 0 are complex, and not supported");
  }
}

enum class IntegralLine { element, constant, orbital_energy };

IntegralLine read_integral(const NumberLines& lines, MolecularIntegrals& integrals) {
  lines.require_fields(5, "value i j k l");
  if (lines.size() > 5) lines.fail("a line has the five fields 'value i j k l', and a real value");
  const auto index = [&](int field) {
    return static_cast<int>(lines.whole(field, "an index", 0, integrals.orbitals())) - 1;
  };
  const int i = index(1), j = index(2), k = index(3), l = index(4);
  if (lines.is_unfinished() && l >= 0 && 10 * (l + 1) <= integrals.orbitals() && integrals.constant)
    lines.fail("the file may be cut off within its last index; if it is whole, end it with a line break");
  const double value = lines.real(0);
  const auto assign = [&](double& element) {
    if (element != 0 && std::abs(element - value) > 1e-6 * (1 + std::abs(value)))
      lines.fail(
          "this integral was given before, with another value; the orbitals must be real and restricted");
    element = value;
  };
  if (std::min({i, j, k, l}) >= 0) {
    assign(integrals.repulsion_slot(i, j, k, l));
  } else if (k >= 0 || l >= 0 || (i < 0 && j >= 0)) {
    lines.fail("the indices are none of 'i j k l', 'i j 0 0', 'i 0 0 0' and '0 0 0 0'");
  } else if (j >= 0) {
    assign(integrals.core_slot(i, j));
  } else if (i < 0) {
    assign(integrals.constant ? *integrals.constant : integrals.constant.emplace());
    return IntegralLine::constant;
  } else {
    integrals.orbital_energies[i] = value;
    return IntegralLine::orbital_energy;
  }
  return IntegralLine::element;
}

constexpr const char* if_whole = "if it is whole, move the line 'E0 0 0 0 0' to its end";

// The format has no count of its lines. Most writers end with the constant, which then vouches for the rest.
// Otherwise only the integrals tell: a molecule's h[ii] and (ii|jj) are never zero, though a model's may be.
void check_whole(const MolecularIntegrals& integrals, bool ends_with_constant, const NumberLines& lines) {
  if (!integrals.constant)
    lines.fail("the file is cut off: it lacks the line 'E0 0 0 0 0'; if the constant is zero, add that line");
  for (int i = 1; i <= integrals.orbitals(); ++i) {
    for (int j = 1; j <= i; ++j) {
      if (integrals.coulomb(i - 1, j - 1) != 0) continue;
      if (ends_with_constant) return;
      lines.fail(fmt::format("the file seems cut off: it lacks the line 'value {0} {0} {1} {1}'; {2}", i, j,
                             if_whole));
    }
  }
  for (int i = 1; i <= integrals.orbitals(); ++i) {
    if (integrals.has_core(i - 1, i - 1)) continue;
    lines.fail(fmt::format(
        "the file seems cut off: it lacks the line 'value {0} {0} 0 0'; if that value is zero, add the line",
        i));
  }
}

// Two spatial orbitals with much the same density overlap, and so have an exchange integral. Two spins of one
// orbital have none. A model may leave out all exchange, but then it does so for every pair.
void check_spatial(const MolecularIntegrals& integrals, const std::string& name) {
  constexpr double much_the_same = 0.9;  // of the Cauchy-Schwarz bound on (ii|jj)
  bool has_exchange = integrals.orbitals() == 2;
  std::optional<std::pair<int, int>> partners;
  for (int j = 0; j < integrals.orbitals(); ++j) {
    for (int i = 0; i < j; ++i) {
      const double bound = std::sqrt(integrals.coulomb(i, i) * integrals.coulomb(j, j));
      const bool exchanges = std::abs(integrals.exchange(i, j)) > 1e-12;
      has_exchange = has_exchange || exchanges;
      if (!partners && !exchanges && integrals.coulomb(i, j) > much_the_same * bound)
        partners = {i + 1, j + 1};
    }
  }
  if (!partners || !has_exchange) return;
  throw InputError(
      fmt::format("{}: these are spin orbitals, since {} and {} have the same density but no exchange "
                  "integral; write the "
                  "file in restricted spatial orbitals",
                  name, partners->first, partners->second));
}

// Its orbital p is the file's order[p]. The lowest bit of a state is its spin.
Hamiltonian molecule_of(const std::shared_ptr<const MolecularIntegrals>& integrals, int electrons,
                        const std::vector<int>& order) {
  Hamiltonian made{.occupied = electrons, .constant = integrals->constant.value(), .is_thread_safe = true};
  for (int p = 0; p < 2 * std::ssize(order); ++p) made.basis.states.push_back({p % 2});
  made.one_body = [integrals, order](int p, int q) {
    return p % 2 == q % 2 ? integrals->core(order[p / 2], order[q / 2]) : 0;
  };
  std::vector<std::uint32_t> pairs;
  for (const int i : order) {
    for (const int j : order) pairs.push_back(static_cast<std::uint32_t>(MolecularIntegrals::triangle(i, j)));
  }
  made.two_body = [integrals, pairs, count = order.size()](int p, int q, int r, int s) {
    const auto direct = [&](int third, int fourth) {
      if ((((p ^ third) | (q ^ fourth)) & 1) != 0) return 0.0;
      return integrals->repulsion(pairs[(p >> 1) * count + (third >> 1)],
                                  pairs[(q >> 1) * count + (fourth >> 1)]);
    };
    return direct(r, s) - direct(s, r);
  };
  return made;
}

// Molpro, Psi4 and others sort the orbitals by irreducible representation, and do not say which are occupied.
Hamiltonian with_occupied_first(const std::shared_ptr<const MolecularIntegrals>& integrals, int electrons,
                                bool ends_with_constant, const std::string& name, Progress& progress) {
  std::vector<int> order(integrals->orbitals());
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> energies;
  if (integrals->orbital_energies.size() == order.size()) {
    for (const auto& [orbital, energy] : integrals->orbital_energies) energies.push_back(energy);
  }
  OccupiedOrbitals occupied =
      find_occupied_orbitals(molecule_of(integrals, electrons, order), energies, progress);
  if (!occupied.is_hartree_fock && !ends_with_constant) {
    throw InputError(
        fmt::format("{}: the file seems cut off, since no filling of its orbitals solves Hartree-Fock; {}",
                    name, if_whole));
  }
  constexpr double rounding = 1e-6;
  if (const double excess = occupied.energy - occupied.lowest_energy; excess > rounding) {
    progress.warn(
        fmt::format("the orbitals of {} are those of a Hartree-Fock solution that is not the lowest: filling "
                    "others gives "
                    "{:.3g} hartree less",
                    name, excess));
  }
  if (occupied.orbitals.back() >= electrons / 2) {
    std::ranges::stable_partition(order,
                                  [&](int p) { return std::ranges::binary_search(occupied.orbitals, p); });
    for (int& orbital : occupied.orbitals) ++orbital;
    const std::string text =
        fmt::format("the orbitals of {} are not in order of energy; the occupied ones are {}", name,
                    fmt::join(occupied.orbitals, " "));
    occupied.is_hartree_fock ? progress.note(text) : progress.warn(text + ", which give the lowest energy");
  }
  Hamiltonian molecule = molecule_of(integrals, electrons, order);
  molecule.ground_state_bound = molecule.constant + occupied.lowest_energy + rounding;
  return molecule;
}

}  // namespace

Molecule read_fcidump(const std::filesystem::path& file, Progress& progress) {
  return parse_fcidump(io::TextFile::read(file, NumberLines::max_file_bytes), progress);
}

Molecule parse_fcidump(io::TextFile text, Progress& progress) {
  constexpr int max_orbitals = 500;
  const Namelist settings(text);
  const auto count = [&](const char* name, int most) {
    const auto value = parse_integer(settings.value(to_lower(name)));
    if (!value || *value < 1 || *value > most)
      text.fail(fmt::format("the header needs {}, a whole number from 1 to {}", name, most));
    return static_cast<int>(*value);
  };
  const int orbitals = count("NORB", max_orbitals), electrons = count("NELEC", 2 * orbitals);
  check_kind_of_orbitals(settings, electrons, text);

  const std::string name = text.name();
  const double size = static_cast<double>(text.text().size());
  const auto integrals = std::make_shared<MolecularIntegrals>(orbitals);
  NumberLines lines(std::move(text));
  bool ends_with_constant = false;
  for (std::size_t read = 0; lines.next(); ++read) {
    constexpr double line_bytes = 40;
    if (read % 65536 == 65535) progress.update("reading", line_bytes * static_cast<double>(read) / size);
    const IntegralLine line = read_integral(lines, *integrals);
    if (line != IntegralLine::orbital_energy) ends_with_constant = line == IntegralLine::constant && read > 0;
  }
  check_whole(*integrals, ends_with_constant, lines);
  check_spatial(*integrals, name);
  return {with_occupied_first(integrals, electrons, ends_with_constant, name, progress)};
}

}  // namespace femto::cc
