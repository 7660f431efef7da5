#pragma once

// What the files of a UFO model say (arXiv:1108.2040, arXiv:2304.09883), with references resolved.

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "femto/generate/model/model.hpp"
#include "femto/generate/model/theory.hpp"
#include "femto/generate/model/ufo/evaluator.hpp"

namespace femto::generate::ufo {

struct Definition {
  /// The files that are read; the first five must be there. Others hold programs, or serve for loops.
  static constexpr std::array file_names = {
      "parameters.py",       "particles.py",       "couplings.py",   "lorentz.py",      "vertices.py",
      "function_library.py", "coupling_orders.py", "propagators.py", "form_factors.py", "running.py"};
  static constexpr std::size_t needed_files = 5;
  /// Some ten times the largest published model.
  static constexpr std::size_t max_file_bytes = std::size_t{64} << 20, max_particles = 2000;

  struct Parameter {
    std::string name;
    std::optional<CardEntry> entry;  ///< if it is an input
    bool is_real = true;
    Formula formula;   ///< of an input, its default
    std::string text;  ///< of the formula of the W's mass, by which the complex-mass scheme knows it
  };

  /// A term of a renormalisation-group equation, by which a parameter changes with the scale.
  struct RunningTerm {
    int parameter = 0;
    std::vector<int> factors;  ///< the parameters that the change is proportional to
    std::string place;
  };

  /// Also each antiparticle, but no ghost and no Goldstone boson.
  struct Species {
    Particle particle;                                      ///< without its mass and width
    int mass = 0, width = 0;                                ///< parameters
    std::optional<std::pair<Formula, Formula>> propagator;  ///< numerator and denominator
  };

  struct Coupling {
    Formula formula;
    std::map<int, int> orders;
  };

  /// Its text is parsed only when a process needs it.
  struct Structure {
    std::string text, place, error;
  };

  struct Interaction {
    struct Term {
      int colour, structure, coupling;  ///< the first is an index into `colours`
    };
    std::vector<ParticleId> particles;  ///< all outgoing
    std::vector<std::string> colours;
    std::vector<Term> terms;
    std::string place;
  };

  /// `folder` is only for messages. Throws `InputError` for a mistake that would affect every process.
  Definition(const std::string& folder, const ModelFiles& files);

  bool is_stable(const Species& one) const { return parameters[one.width].name == "ZERO"; }

  Functions functions;
  std::vector<Parameter> parameters;
  std::unordered_map<std::string, int> parameter_named;
  std::vector<RunningTerm> running_terms;
  std::vector<Species> species;
  std::vector<Model::OrderKind> order_kinds;
  std::vector<Coupling> couplings;
  std::vector<Structure> structures;
  std::map<std::string, Formula, std::less<>> form_factors;
  std::vector<Interaction> interactions;
};

}  // namespace femto::generate::ufo
