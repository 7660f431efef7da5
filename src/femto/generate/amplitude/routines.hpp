#pragma once

#include <map>
#include <span>
#include <vector>

#include "femto/generate/amplitude/arithmetic.hpp"
#include "femto/generate/amplitude/kernels/program.hpp"
#include "femto/generate/model/lorentz.hpp"

namespace femto::generate {

/// The routines of one program: each is a Lorentz structure with currents in all of its slots but one.
class Routines {
 public:
  struct Input {
    int slot;
    Form form;
    bool is_one = false;  ///< an external scalar
    auto operator<=>(const Input&) const = default;
  };

  struct Entry {
    Routine routine;
    bool is_real = false;
    /// Summands, by level.
    std::vector<std::uint32_t> work;

    bool vanishes() const { return routine.outputs.begin == routine.outputs.end; }
  };

  /// The result has that form, and a fermion's is the source S of phi^T C S, with the open slot's phi in
  /// front. `hash` is that of the structure. The later inputs vary fastest.
  const Entry& get(const LorentzStructure& structure, std::uint64_t hash, std::span<const Input> inputs,
                   int open_slot, Form result);

  RoutineTables tables;
  std::uint32_t most_registers = 0;

 private:
  std::map<std::tuple<std::uint64_t, std::vector<Input>, Form>, Entry> known_;
};

}  // namespace femto::generate
