#include "femto/cc/snt_file.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "femto/cc/number_lines.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

class SntParser {
 public:
  explicit SntParser(io::TextFile text) : name_(text.name()), lines_(std::move(text)) {}

  Interaction parse() {
    read_orbits();
    check_kinetic_energy(read_one_body());
    read_two_body();
    if (lines_.next()) lines_.fail("there are more two-body elements than their first line says");
    return std::move(made_);
  }

 private:
  void next_line(std::size_t fields, std::string_view form) {
    if (!lines_.next()) lines_.fail(fmt::format("the file is cut off: a line '{}' should follow", form));
    lines_.require_fields(fields, form);
  }

  int orbit_at(std::size_t field) const {
    return static_cast<int>(lines_.whole(field, "an orbit's index", 1, std::ssize(made_.elements.orbits()))) -
           1;
  }

  double positive_at(std::size_t field, std::string_view name) const {
    if (!(lines_.real(field) > 1e-6)) lines_.fail(fmt::format("{} must be positive", name));
    return lines_.real(field);
  }

  // Some writers list an element in several of its orders, each rounded by itself.
  void assign(double& element, double& mirror, double value) const {
    if (element != 0 && std::abs(element - value) > 1e-4 * (1 + std::abs(value)))
      lines_.fail("this element was given before, with another value");
    element = mirror = value;
  }

  void read_orbits() {
    constexpr auto most = static_cast<std::int64_t>(CoupledPairs::max_orbits);
    next_line(4, "np nn Zcore Ncore");
    const auto protons = lines_.whole(0, "the number of proton orbits", 0, most);
    const auto count =
        protons + lines_.whole(1, "the number of neutron orbits", protons == 0, most - protons);
    // KSHELL marks a space of holes by a negative core.
    if (lines_.word(2).starts_with('-') || lines_.word(3).starts_with('-'))
      lines_.fail("a negative core, as for a space of holes, is not supported");
    made_.core_protons = static_cast<int>(lines_.whole(2, "the core's protons", 0, 1000));
    made_.core_neutrons = static_cast<int>(lines_.whole(3, "the core's neutrons", 0, 1000));

    std::vector<Orbit> orbits(count);
    for (int i = 0; i < count; ++i) {
      next_line(5, "index n l 2j 2tz");
      Orbit& slot = orbits[lines_.whole(0, "an orbit's index", 1, count) - 1];
      const Orbit orbit{static_cast<int>(lines_.whole(1, "n", 0, Orbit::max_n)),
                        static_cast<int>(lines_.whole(2, "l", 0, Orbit::max_l)),
                        static_cast<int>(lines_.whole(3, "2j", 1, 2 * Orbit::max_l + 1)),
                        lines_.whole(4, "2tz", -1, 1) < 0};
      if (lines_.real(4) == 0) lines_.fail("2tz must be -1 for a proton or 1 for a neutron");
      if (slot.twice_j != 0 || std::ranges::count(orbits, orbit) > 0)
        lines_.fail("this orbit is listed twice");
      at_this_line([&] { orbit.validate(); });
      slot = orbit;
    }
    if (const auto found = std::ranges::count(orbits, true, &Orbit::is_proton); found != protons)
      lines_.fail(fmt::format("{} orbits have 2tz = -1, but the first line says {}", found, protons));
    at_this_line([&] { made_.elements = CoupledOperator(std::make_shared<CoupledPairs>(orbits)); });
  }

  void at_this_line(const auto& action) const {
    try {
      action();
    } catch (const InputError& error) {
      lines_.fail(error.what());
    }
  }

  // Returns the number of elements.
  std::int64_t read_one_body() {
    next_line(2, "count method [hw]");
    const auto count = lines_.whole(0, "the number of one-body elements", 0, 1000000);
    const auto method = parse_integer(lines_.word(1));
    if (method == 10) {
      lines_.require_fields(3, "count 10 hw");
      made_.kinetic_hw = positive_at(2, "hw");
    } else if (method != 0) {
      lines_.fail("the one-body method is 0 or 10, not " + quote(lines_.word(1)));
    }
    CoupledOperator& elements = made_.elements;
    for (int i = 0; i < count; ++i) {
      next_line(3, "a b t");
      const int a = orbit_at(0), b = orbit_at(1);
      if (elements.orbits()[a].mixes_with(elements.orbits()[b])) {
        assign(elements.h(a, b), elements.h(b, a), lines_.real(2));
      } else if (lines_.real(2) != 0) {
        lines_.fail("a one-body element joins orbits of different l, j or charge");
      }
    }
    return count;
  }

  // Without a core, the one-body part is the kinetic energy. NuHamil's plain .snt leaves it out, and its
  // .Akshell.snt has it for one mass number, which only the file's name tells.
  void check_kinetic_energy(std::int64_t listed) {
    const CoupledOperator& elements = made_.elements;
    for (int a = 0; made_.kinetic_hw && a < std::ssize(elements.orbits()); ++a) {
      if (!(elements.h(a, a) > 0)) lines_.fail(fmt::format("orbit {} has no kinetic energy", a + 1));
    }
    if (made_.kinetic_hw || made_.core_protons + made_.core_neutrons > 0) return;
    // A model of one shell may well put its levels at zero, but then it lacks the oscillator's lowest orbit.
    const bool has_0s = std::ranges::count(elements.orbits(), 0, &Orbit::quanta) > 0;
    if ((listed == 0 || has_0s) &&
        std::ranges::count(elements.one_body, 0.0) == std::ssize(elements.one_body)) {
      lines_.fail(
          "the file has no core and no one-body energies, so it lacks the kinetic energy; use one with "
          "method "
          "10, such as NuHamil's .kshell.snt");
    }
    const std::string file = std::filesystem::path(name_).filename();
    for (const std::string_view word : split(file, "_.-")) {
      if (word.starts_with('A') && parse_integer(word.substr(1)))
        made_.only_nucleons = parse_integer(word.substr(1));
    }
  }

  void read_two_body() {
    next_line(2, "count method [hw | A0 power]");
    const auto count = lines_.whole(0, "the number of two-body elements", 0, 10000000000);
    const auto method = parse_integer(lines_.word(1));
    if (method == 10) {
      lines_.require_fields(3, "count 10 hw");
      made_.momenta_hw = positive_at(2, "hw");
      made_.momenta.resize(made_.elements.two_body.size());
    } else if (method == 1) {
      lines_.require_fields(4, "count 1 A0 power");
      made_.mass_unit = positive_at(2, "A0");
      made_.mass_power = lines_.real(3);
      if (std::abs(made_.mass_power) > 10) lines_.fail("the power of the mass must be between -10 and 10");
    } else if (method != 0) {
      lines_.fail("the two-body method is 0, 1 or 10, not " + quote(lines_.word(1)));
    }
    if (made_.kinetic_hw != made_.momenta_hw)
      lines_.fail(
          "method 10 splits the kinetic energy between both parts, so both must have it, with one hw");
    fields_ = made_.momenta_hw ? 7 : 6;
    for (std::int64_t i = 0; i < count; ++i) {
      if (!lines_.next())
        lines_.fail(fmt::format("the file is cut off after {} of its {} two-body elements", i, count));
      if (made_.momenta_hw) count_values(i == 0);
      lines_.require_fields(fields_, fields_ == 8   ? "a b c d J V V' P"
                                     : fields_ == 7 ? "a b c d J V P"
                                                    : "a b c d J V");
      require_all_digits(fields_ - 1, i);
      read_element();
    }
  }

  // NuclearToolkit.jl puts a second potential V' before P, so with method 10 no number is spare.
  void count_values(bool is_first_line) {
    const auto has_spare_number = [&] {
      return lines_.size() > fields_ && parse_number(lines_.word(fields_));
    };
    if (is_first_line && has_spare_number()) ++fields_;
    if (has_spare_number())
      lines_.fail("with method 10, either every line has the values V P, or every line V V' P");
  }

  // A file that was cut within its last number looks whole, but for the digits that all other lines have.
  void require_all_digits(std::size_t field, std::int64_t earlier_lines) {
    const std::string_view word = lines_.word(field);
    const std::size_t decimals = word.size() - std::min(word.find('.'), word.size());
    if (earlier_lines >= 3 && decimals < decimals_ && field + 1 == lines_.size() && lines_.is_unfinished())
      lines_.fail("the file seems cut off within its last number; if it is whole, end it with a line break");
    decimals_ = earlier_lines == 0 || decimals == decimals_ ? decimals : 0;
  }

  void read_element() {
    const CoupledPairs& pairs = *made_.elements.pairs;
    const int a = orbit_at(0), b = orbit_at(1), c = orbit_at(2), d = orbit_at(3);
    const auto j = static_cast<int>(lines_.whole(4, "J", 0, 2 * Orbit::max_l + 1));
    const double value = lines_.real(5) + (fields_ == 8 ? lines_.real(6) : 0);
    const double momenta = made_.momenta_hw ? lines_.real(fields_ - 1) : 0;
    const CoupledPairs::Place bra = pairs.place(a, b, j), ket = pairs.place(c, d, j);
    if (bra.sign == 0 || bra.channel != ket.channel) {
      if (value == 0 && momenta == 0) return;
      if (bra.sign * ket.sign != 0) lines_.fail("this element changes the parity or the charge");
      lines_.fail(fmt::format("orbits {} and {} have no state with J = {}", (bra.sign == 0 ? a : c) + 1,
                              (bra.sign == 0 ? b : d) + 1, j));
    }
    const std::size_t at = pairs.offset(bra, ket), mirror = pairs.offset(ket, bra);
    assign(made_.elements.two_body[at], made_.elements.two_body[mirror], bra.sign * ket.sign * value);
    if (made_.momenta_hw) assign(made_.momenta[at], made_.momenta[mirror], bra.sign * ket.sign * momenta);
  }

  std::string name_;
  NumberLines lines_;
  Interaction made_;
  std::size_t fields_ = 0;    // of a two-body line
  std::size_t decimals_ = 0;  // of the last field, if all lines so far agree
};

}  // namespace

Interaction read_snt(const std::filesystem::path& file) {
  return parse_snt(io::TextFile::read(file, NumberLines::max_file_bytes));
}

Interaction parse_snt(io::TextFile text) { return SntParser(std::move(text)).parse(); }

}  // namespace femto::cc
