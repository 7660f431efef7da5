#include "femto/cc/files/force_files.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/cc/files/me2j_file.hpp"
#include "femto/cc/files/snt_file.hpp"
#include "femto/cc/hamiltonians/minnesota.hpp"
#include "femto/cc/hamiltonians/oscillator.hpp"
#include "femto/core/error.hpp"
#include "femto/core/text.hpp"

namespace femto::cc {
namespace {

// The oscillator that the elements are for. Taking another one's kinetic energy would go unnoticed.
class AgreedHw {
 public:
  void claim(std::optional<double> hw, const std::string& source) {
    if (!hw) return;
    if (value && std::abs(*hw - *value) > 1e-6 * *value)
      throw InputError(fmt::format("{} has hw = {:g} MeV, but {} has {:g}", source, *hw, source_, *value));
    value = hw;
    source_ = source;
  }

  std::optional<double> value;

 private:
  std::string source_;
};

void require_emax(const ForceFiles& files, int available) {
  if (files.emax.value_or(0) > available)
    throw InputError(fmt::format("{} ends at emax {}, so it cannot serve for {}", files.two_body.string(),
                                 available, *files.emax));
}

Interaction in_oscillator(CoupledOperator force, double hw) {
  Interaction made{.elements = std::move(force)};
  made.add_kinetic_energy(hw);
  return made;
}

Interaction minnesota_interaction(const ForceFiles& files, std::optional<double> hw) {
  if (!hw || !files.emax) throw InputError("the Minnesota force needs a basis: give hw and emax");
  CoupledOperator force(oscillator_pairs(*files.emax));
  force.two_body = minnesota_elements(force.pairs, *hw);
  return in_oscillator(std::move(force), *hw);
}

// Text that has no other format's name is taken for a .snt file.
Interaction read_text_snt(const std::filesystem::path& file, std::optional<double> hw) {
  try {
    return read_snt(file, hw);
  } catch (const InputError& error) {
    if (!std::filesystem::exists(file) ||
        to_lower(file.filename().string()).find(".snt") != std::string::npos)
      throw;
    throw InputError(fmt::format("{}; it was read as a .snt file, since its name lacks me2j", error.what()));
  }
}

Interaction read_two_body(const ForceFiles& files, AgreedHw& hw, Progress& progress) {
  const std::string path = files.two_body.string();
  if (to_lower(path) == "minnesota") return minnesota_interaction(files, hw.value);
  const ForceName name(path);
  if (name.layout == ForceLayout::me2j) {
    hw.claim(name.hw, path);
    const ForceFile file(path, progress);
    if (!hw.value) throw InputError(path + ": its name does not say hbar omega, as in _hw16_, so give hw");
    require_emax(files, file.limits.emax);
    const int emax = files.emax.value_or(file.limits.emax);
    if (emax > max_emax)
      throw InputError(
          fmt::format("emax is at most {}, and {} has {}; give a lower one", max_emax, path, emax));
    Interaction made = in_oscillator(read_me2j(file, emax, progress), *hw.value);
    made.e2max = file.limits.e2max;
    made.tables = 1;
    return made;
  }
  if (name.layout)
    throw InputError(path + ": by its name this is a three-body force, and the two-body force comes first");

  const Interaction read =
      name.is_binary ? read_binary_snt(path, progress) : read_text_snt(path, name.hw ? name.hw : hw.value);
  hw.claim(read.kinetic_hw ? read.kinetic_hw : name.hw, path);
  if (!read.kinetic_hw && !name.hw && files.hw)
    throw InputError(path + " has its one-body energies in MeV, so hw cannot be set");
  if (read.has_core() && files.emax) throw InputError(path + " has a core, so emax cannot be set");
  require_emax(files, read.emax());
  return read.truncated(files.emax.value_or(read.emax()));
}

}  // namespace

Interaction read_interaction(const ForceFiles& files, Progress& progress) {
  constexpr double least_hw = 1, most_hw = 1000;
  if (files.emax && (*files.emax < 0 || *files.emax > max_emax))
    throw InputError(fmt::format("emax must be from 0 to {}", max_emax));
  if (files.hw && !(*files.hw >= least_hw && *files.hw <= most_hw))
    throw InputError(fmt::format("hw must be from {} to {} MeV", least_hw, most_hw));
  if (files.e3max && (*files.e3max < 0 || files.three_body.empty()))
    throw InputError(*files.e3max < 0 ? "e3max cannot be negative"
                                      : "e3max is given, but no three-body force");
  AgreedHw hw;
  hw.claim(files.hw, "the request");
  if (files.three_body.empty()) return read_two_body(files, hw, progress);

  const std::string path = files.three_body.string();
  const ForceName name(path);
  if (name.layout.value_or(ForceLayout::me2j) == ForceLayout::me2j)
    throw InputError(path + ": the name of a three-body force ends in .me3j, .me3j.gz or .stream.bin");
  hw.claim(name.hw, path);
  const ForceFile file(path, progress);
  Interaction made = read_two_body(files, hw, progress);
  if (made.has_core())
    throw InputError(files.two_body.string() + " has a core, so it cannot take a three-body force");

  const int e3max = std::min(files.e3max.value_or(file.limits.e3max), 3 * made.emax());
  if (e3max > file.limits.e3max && file.limits.e3max < 3 * file.limits.emax)
    throw InputError(
        fmt::format("{} ends at e3max {}, so it cannot serve for {}", path, file.limits.e3max, *files.e3max));
  if (file.limits.emax < std::min(made.emax(), e3max))
    progress.note(
        fmt::format("the three-body force acts only up to the emax of its file, {}", file.limits.emax));
  made.three_body = {file, std::min(files.e3max.value_or(file.limits.e3max), file.limits.e3max)};
  return made;
}

}  // namespace femto::cc
