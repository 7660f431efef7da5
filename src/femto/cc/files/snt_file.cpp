#include "femto/cc/files/snt_file.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include <fmt/format.h>

#include "femto/cc/files/number_lines.hpp"
#include "femto/cc/files/snt_elements.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

class SntParser {
 public:
  SntParser(io::TextFile text, std::optional<double> hw)
      : name_(text.name()), hw_(hw), lines_(std::move(text)) {}

  Interaction parse() {
    read_orbits();
    const bool lacks_kinetic_energy = read_one_body();
    read_two_body();
    if (lines_.next()) lines_.fail("there are more two-body elements than their first line says");
    Interaction made = std::move(*elements_).finish();
    if (lacks_kinetic_energy) made.add_kinetic_energy(*hw_);
    return made;
  }

 private:
  void next_line(std::size_t fields, std::string_view form) {
    if (!lines_.next()) lines_.fail(fmt::format("the file is cut off: a line '{}' should follow", form));
    lines_.require_fields(fields, form);
  }

  template <std::size_t count>
  std::array<std::int64_t, count> whole_numbers() const {
    std::array<std::int64_t, count> values{};
    for (std::size_t field = 0; field < count; ++field) {
      const auto value = parse_integer(lines_.word(field));
      if (!value) lines_.fail(quote(lines_.word(field)) + " is not a whole number");
      values[field] = *value;
    }
    return values;
  }

  void at_this_line(const auto& action) const {
    try {
      action();
    } catch (const InputError& error) {
      lines_.fail(error.what());
    }
  }

  void read_orbits() {
    next_line(4, "np nn Zcore Ncore");
    const auto counts = whole_numbers<4>();
    at_this_line([&] { elements_.emplace(counts[0], counts[1], counts[2], counts[3]); });
    for (std::size_t i = 0; i < elements_->orbit_count(); ++i) {
      next_line(5, "index n l 2j 2tz");
      const auto orbit = whole_numbers<5>();
      at_this_line([&] { elements_->add_orbit(orbit[0], orbit[1], orbit[2], orbit[3], orbit[4]); });
    }
  }

  std::optional<double> hw_of_method_10() const {
    if (parse_integer(lines_.word(1)) != 10) return std::nullopt;
    lines_.require_fields(3, "count 10 hw");
    return lines_.real(2);
  }

  // Without a core, the one-body part is the kinetic energy. NuHamil's plain .snt leaves it out, which is
  // what this returns. Its .Akshell.snt has it for one mass number, which only the file's name tells.
  bool read_one_body() {
    next_line(2, "count method [hw]");
    const auto count = lines_.whole(0, "the number of one-body elements", 0, 1000000);
    const std::optional<double> hw = hw_of_method_10();
    if (!hw && parse_integer(lines_.word(1)) != 0)
      lines_.fail("the one-body method is 0 or 10, not " + quote(lines_.word(1)));
    at_this_line([&] { elements_->start_one_body(hw); });
    for (int i = 0; i < count; ++i) {
      next_line(3, "a b t");
      const auto orbits = whole_numbers<2>();
      const double value = lines_.real(2);
      at_this_line([&] { elements_->add_one_body(orbits[0], orbits[1], value); });
    }

    Interaction& made = elements_->made;
    if (hw || made.has_core()) return false;
    // A model of one shell may well put its levels at zero, but then it lacks the oscillator's lowest orbit.
    const bool has_0s = std::ranges::count(made.elements.orbits(), 0, &Orbit::quanta) > 0;
    if ((count == 0 || has_0s) &&
        std::ranges::count(made.elements.one_body, 0.0) == std::ssize(made.elements.one_body)) {
      if (!hw_) hw_ = ForceName(name_).hw;
      if (hw_ && has_0s) return true;
      lines_.fail(
          "the file has no core and no one-body energies, so it lacks the kinetic energy; for an "
          "oscillator's "
          "basis, give hw");
    }
    const std::string file = std::filesystem::path(name_).filename();
    for (const std::string_view word : split(file, "_.-")) {
      if (word.starts_with('A') && parse_integer(word.substr(1)))
        made.only_nucleons = parse_integer(word.substr(1));
    }
    return false;
  }

  void read_two_body() {
    next_line(2, "count method [hw | A0 power]");
    const auto count = lines_.whole(0, "the number of two-body elements", 0, 10000000000);
    const std::optional<double> hw = hw_of_method_10();
    if (const auto method = parse_integer(lines_.word(1)); method == 1) {
      lines_.require_fields(4, "count 1 A0 power");
      if (!(lines_.real(2) > 1e-6)) lines_.fail("A0 must be positive");
      if (std::abs(lines_.real(3)) > 10) lines_.fail("the power of the mass must be between -10 and 10");
      elements_->made.mass_unit = lines_.real(2);
      elements_->made.mass_power = lines_.real(3);
    } else if (!hw && method != 0) {
      lines_.fail("the two-body method is 0, 1 or 10, not " + quote(lines_.word(1)));
    }
    at_this_line([&] { elements_->start_two_body(hw); });
    fields_ = hw ? 7 : 6;
    for (std::int64_t i = 0; i < count; ++i) {
      if (!lines_.next())
        lines_.fail(fmt::format("the file is cut off after {} of its {} two-body elements", i, count));
      if (hw) count_values(i == 0);
      lines_.require_fields(fields_, fields_ == 8   ? "a b c d J V V' P"
                                     : fields_ == 7 ? "a b c d J V P"
                                                    : "a b c d J V");
      require_all_digits(fields_ - 1, i);
      const auto at = whole_numbers<5>();
      const double value = lines_.real(5) + (fields_ == 8 ? lines_.real(6) : 0);
      const double momenta = hw ? lines_.real(fields_ - 1) : 0;
      at_this_line([&] { elements_->add_two_body({at[0], at[1], at[2], at[3]}, at[4], value, momenta); });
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

  std::string name_;
  std::optional<double> hw_;
  NumberLines lines_;
  std::optional<SntElements> elements_;
  std::size_t fields_ = 0;    // of a two-body line
  std::size_t decimals_ = 0;  // of the last field, if all lines so far agree
};

}  // namespace

Interaction read_snt(const std::filesystem::path& file, std::optional<double> hw) {
  return parse_snt(io::TextFile::read(file, NumberLines::max_file_bytes), hw);
}

Interaction parse_snt(io::TextFile text, std::optional<double> hw) {
  return SntParser(std::move(text), hw).parse();
}

}  // namespace femto::cc
