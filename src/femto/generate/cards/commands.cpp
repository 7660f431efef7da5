#include "femto/generate/cards/commands.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "femto/core/text.hpp"
#include "femto/io/text_file.hpp"

namespace femto::generate {

bool is_one_of(std::string_view word, std::string_view words) {
  return std::ranges::count(split(words), word) > 0;
}

std::string joined(Words words) { return fmt::format("{}", fmt::join(words, " ")); }

void for_each_command(const std::filesystem::path& file, const std::function<void(std::string_view)>& run) {
  io::TextFile text = io::TextFile::read(file);
  Obstacles obstacles;
  std::string line;
  while (text.next() && obstacles.has_room()) {
    line += strip_comment(text.line());
    if (trim(line).ends_with('\\')) {  // MadGraph breaks long lines so, even inside a word
      line.erase(line.rfind('\\'));
      continue;
    }
    for (const std::string_view command : split(line, ";")) {
      if (!split(command).empty())
        obstacles.attempt([&] { run(command); }, fmt::format("{}:{}: ", text.name(), text.line_number()));
    }
    line.clear();
  }
  if (!line.empty()) obstacles.attempt([&] { text.fail("the file ends inside a continued line"); });
  obstacles.raise();
}

// A collider's energy is that of both beams together: in TeV for protons, and otherwise in GeV.
void set_run_setting(RunCard& run, std::string_view name, std::string_view value, Progress& progress) {
  if (run.set(name, value, progress)) return;
  const auto both_beams = [&](const std::string& setting, std::string_view to) {
    for (const char* beam : {"1", "2"}) run.set(setting + beam, to, progress);
  };
  const std::string lower = to_lower(name);
  if (is_one_of(lower, "ebeam lpp dsqrt_q2fact")) {
    both_beams(lower, value);
  } else if (is_one_of(lower, "lhc lcc lep ilc")) {
    const bool protons = is_one_of(lower, "lhc lcc");
    const auto energy = parse_number(value);
    if (!energy) throw InputError(lower + " needs the collision energy, not " + quote(value));
    both_beams("lpp", protons ? "1" : "0");
    both_beams("ebeam", fmt::format("{}", *energy * (protons ? 500 : 0.5)));
  } else if (lower == "fixed_scale") {
    for (const char* flag : {"fixed_ren_scale", "fixed_fac_scale"}) run.set(flag, "True");
    run.set("scale", value);
    both_beams("dsqrt_q2fact", value);
  } else {
    std::vector<std::string> known = Parameters::names();
    std::ranges::copy(RunCard::names(), std::back_inserter(known));
    throw InputError("unknown setting " + quote(name) + suggest(name, known));
  }
}

}  // namespace femto::generate
