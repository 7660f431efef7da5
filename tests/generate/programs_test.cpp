// The Standard Model's programs are the generator's inner loop. A change to the model or the compiler that
// alters one shows here.

#include <fmt/format.h>

#include "femto/core/text.hpp"
#include "femto/generate/amplitude/program.hpp"
#include "femto/io/text_file.hpp"
#include "support/support.hpp"

namespace femto::generate {
namespace {

std::string listing(const Program& program) {
  std::string text;
  const auto add_operand = [&](const Operand& operand) {
    text += fmt::format(" {} {} {} {} {} {}", operand.offset, operand.stride, operand.states,
                        operand.state_map, operand.momentum, static_cast<int>(operand.form));
  };
  for (const Node& node : program.nodes) {
    text += fmt::format("\n{} {} {} {} {} {:.8g} {:.8g}", node.offset, node.stride, node.entries,
                        node.instructions.end, static_cast<int>(node.form), node.mass, node.width);
  }
  for (const Instruction& instruction : program.instructions) {
    text += fmt::format("\n{} {}", static_cast<int>(instruction.operation), instruction.targets.end);
    for (const Operand& operand : {instruction.a, instruction.b, instruction.c}) add_operand(operand);
  }
  for (const Closing& closing : program.closings) add_operand(closing.a), add_operand(closing.b);
  for (const Target& target : program.targets)
    text += fmt::format("\n{} {:.8g}", target.offset, target.factor);
  return text;
}

// The sizes, and the FNV-1a hash of the listing.
std::string summary_of(const std::string& process) {
  const Model model = Parameters().model();
  const Program program =
      compile(Diagrams(expand(parse_process(process, model), model)[0], model), model, {});
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char c : listing(program)) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001b3;
  return fmt::format("{} {} {} {} {} {} {:016x}", program.nodes.size(), program.instructions.size(),
                     program.closings.size(), program.targets.size(), program.colour_factors.size(),
                     program.layout.size, hash);
}

TEST(Programs, OfTheStandardModelAreAsRecorded) {
  io::TextFile recorded = io::TextFile::read(test::data_file("generate/programs.txt"));
  int checked = 0;
  while (recorded.next()) {
    const auto columns = split(strip_comment(recorded.line()), ":");
    if (columns.empty()) continue;
    EXPECT_EQ(summary_of(std::string(columns[0])), trim(columns[1])) << columns[0];
    ++checked;
  }
  EXPECT_EQ(checked, 10);
}

}  // namespace
}  // namespace femto::generate
