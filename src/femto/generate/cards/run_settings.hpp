#pragma once

#include <string>
#include <variant>
#include <vector>

#include "femto/generate/cards/run_card.hpp"

namespace femto::generate {

/// One line of a run card, tied to the member that holds its value.
struct RunSetting {
  enum class Role {
    plain,
    positive,
    lower_cut,
    upper_cut,
    own,    ///< femto's, or one that MadGraph keeps outside its run card
    fixed,  ///< would change the physics in a way that femto cannot, so only the default is accepted
    hint,   ///< changes no physics, or only together with a fixed setting
  };
  using Member = std::variant<std::monostate, bool*, int*, std::int64_t*, double*, std::string*,
                              std::vector<int>*, ByPdg*>;

  std::string name;
  Member member;
  std::string initial;
  std::string help;
  Role role = Role::plain;
  std::vector<std::string> allowed = {};  ///< if not every value of its type is

  /// Throws `InputError` with the cause if the value is of no use.
  void assign(std::string_view value) const;
  std::string value() const;
  bool is_initial(std::string_view value) const;
  bool has_effect() const { return role != Role::fixed && role != Role::hint; }
};

/// The one declaration of every setting.
std::vector<RunSetting> run_settings(RunCard& card);

}  // namespace femto::generate
