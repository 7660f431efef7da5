#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace femto::cli {

class Session;

struct TableFlags {
  std::string file;
  std::vector<std::string> columns;  ///< each is `NAME=SOURCE`
};

/// A command under construction. It wraps CLI11, whose header is then compiled once and not for every
/// command. A name that starts with dashes is a flag (`-o,--output`); any other is a positional argument.
class Command {
 public:
  enum class Need { optional, required };

  /// Parses the arguments, runs the chosen command, reports any failure, and returns the exit status.
  static int main(int argc, char** argv, const std::function<void(Command)>& add_commands);

  Command subcommand(const std::string& name, const std::string& help);

  /// `T` is a string, a vector of strings, `double`, `int`, `std::int64_t`, or an optional number. The
  /// variable must live as long as the action does, so let the action own it.
  template <class T>
  void option(const std::string& name, T& value, const std::string& help, Need need = Need::optional);
  /// A text of items between commas, which a settings file may also give as a list.
  void list_option(const std::string& name, std::string& value, const std::string& help,
                   Need need = Need::optional);
  /// The name of a file that the command writes. It may be no input and no other output. If it is standard
  /// output, nothing else goes there.
  void output(const std::string& name, std::string& file, const std::string& help,
              Need need = Need::optional);
  /// The same for a file from which a later run resumes.
  void checkpoint(const std::string& name, std::string& file, const std::string& help);
  /// The positional name of a table of events, and `--column`. `described` lists its columns for the help.
  void table(const std::string& name, TableFlags& table, const std::string& help,
             const std::string& described);
  /// Follows the flags in the help.
  void footer(std::function<std::string()> text);
  void flag(const std::string& name, bool& value, const std::string& help);

  /// Makes this a command that runs, and gives it the common flags.
  void action(std::function<void(Session&)> run);
  /// The same for a command whose work the ranks of an MPI job share.
  void shared_action(std::function<void(Session&)> run);

 private:
  struct Registry;
  Command(CLI::App* app, Registry* registry) : app_(app), registry_(registry) {}

  CLI::App* app_;
  Registry* registry_;
};

}  // namespace femto::cli
