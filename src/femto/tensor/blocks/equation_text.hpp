#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace femto::tensor {

/// `t2[ijab]`: a name, and a letter for each index.
struct Symbol {
  std::string name, indices;
};

/// `- 1/2 P(ab) t2[ijae] G[be]`
struct Term {
  double factor = 1;
  std::vector<std::string> exchanges;
  std::vector<Symbol> symbols;
};

struct Equation {
  Symbol result;
  std::vector<Term> terms;
  bool accumulates = false;  ///< written with `+=`
};

/// Reads `R[ijab] = v[ijab] + P(ab) t2[ijae] G[be] - ...`, one after another; `+=` adds to an earlier result.
/// An equation may go on over several lines, and `#` starts a comment. Throws `InputError`.
std::vector<Equation> parse_equations(std::string_view text);

}  // namespace femto::tensor
