#include "femto/generate/model/ufo/definition.hpp"

#include <cmath>

#include <fmt/format.h>

#include "femto/generate/model/ufo/numbers.hpp"
#include "femto/generate/model/ufo/python_file.hpp"

namespace femto::generate::ufo {
namespace {

using Object = PythonFile::Object;

Colour colour_of(int dimension) {
  for (const Colour colour : {Colour::singlet, Colour::triplet, Colour::antitriplet, Colour::octet,
                              Colour::sextet, Colour::antisextet}) {
    if (signed_dimension(colour) == dimension) return colour;
  }
  throw InputError(fmt::format("femto knows the colours 1, 3, 6 and 8, but not {}", dimension));
}

Spin spin_of(int states) {
  return states == 1   ? Spin::scalar
         : states == 2 ? Spin::fermion
         : states == 3 ? Spin::vector
         : states == 5 ? Spin::tensor
                       : Spin::other;
}

class DefinitionReader {
 public:
  DefinitionReader(const std::string& folder, const ModelFiles& files, Definition& result)
      : folder_(folder), files_(files), result_(result) {}

  void read() {
    for_each_object("function_library.py", "Function", &DefinitionReader::add_function);
    for_each_object("parameters.py", "Parameter", &DefinitionReader::add_parameter);
    for_each_object("running.py", "Running", &DefinitionReader::add_running);
    for_each_object("propagators.py", "Propagator", &DefinitionReader::add_propagator);
    for_each_object("form_factors.py", "FormFactor", &DefinitionReader::add_form_factor);
    for_each_object("coupling_orders.py", "CouplingOrder", &DefinitionReader::add_order);
    const bool declares_orders = !result_.order_kinds.empty();
    for_each_object("particles.py", "Particle", &DefinitionReader::add_particle);
    for_each_object("couplings.py", "Coupling", &DefinitionReader::add_coupling);
    for_each_object("lorentz.py", "Lorentz", &DefinitionReader::add_structure);
    for_each_object("vertices.py", "Vertex", &DefinitionReader::add_interaction);
    if (!declares_orders && result_.order_kinds.size() == 2 && orders_.contains("QCD") &&
        orders_.contains("QED"))
      result_.order_kinds[orders_["QED"]].weight = 2;
    if (result_.species.empty()) throw InputError(folder_ + "/particles.py holds no particles");
    if (result_.interactions.empty()) throw InputError(folder_ + "/vertices.py holds no vertices");
  }

 private:
  static constexpr ParticleId dropped = -1;
  using Variables = std::unordered_map<std::string, int>;

  // An object that could not be read has no kind, and may be of the one that is wanted.
  void for_each_object(const std::string& name, std::string_view kind,
                       void (DefinitionReader::*add)(const Object&)) {
    const auto text = files_.find(name);
    if (text == files_.end()) return;
    const PythonFile file(folder_ + "/" + name, text->second);
    for (const Object& object : file.objects()) {
      if (object.kind == kind || object.kind.empty() || (kind == "Particle" && object.kind == "anti"))
        at_place(object.place, [&] { (this->*add)(object); });
    }
  }

  static int index_of(const Variables& variables, const std::string& variable, const char* file) {
    const auto found = variables.find(variable);
    if (found == variables.end())
      throw InputError(fmt::format("{} does not define {}", file, quote(variable)));
    return found->second;
  }

  static std::string name_of(const Object& object) {
    return object.error.empty() ? object.text("name") : object.variable;
  }

  void add_function(const Object& object) {
    Function function{.body = object.formula("expression")};
    for (const Expression& argument :
         object.error.empty() ? items_of(object.at("arguments")) : std::span<Expression>())
      function.arguments.push_back(argument.text);
    result_.functions.insert_or_assign(name_of(object), std::move(function));
  }

  void add_parameter(const Object& object) {
    Definition::Parameter parameter{.name = name_of(object), .formula = object.formula("value")};
    if (object.error.empty() && object.text("nature") == "external") {
      parameter.entry = {to_lower(object.text("lhablock"))};
      for (const Expression& code : items_of(object.at("lhacode")))
        parameter.entry->code.push_back(parameter.entry->block == "mass" || parameter.entry->block == "decay"
                                            ? std::abs(whole_number_in(code))
                                            : whole_number_in(code));
    } else if (object.error.empty()) {
      parameter.is_real = object.text("type") == "real";
      if (parameter.name == "MW") parameter.text = object.at("value").text;
    }
    parameters_[object.variable] = result_.parameter_named[parameter.name] =
        static_cast<int>(result_.parameters.size());
    result_.parameters.push_back(std::move(parameter));
  }

  // Each list has the parameter that runs, and then the factors of its derivative (arXiv:2304.09883).
  void add_running(const Object& object) {
    for (const Expression& list : object.list("run_objects")) {
      const std::span<const Expression> items = items_of(list);
      if (items.empty()) continue;
      Definition::RunningTerm term{.parameter = parameter_in(items[0]), .place = object.place};
      for (const Expression& factor : items.subspan(1)) term.factors.push_back(parameter_in(factor));
      result_.running_terms.push_back(std::move(term));
    }
  }

  void add_propagator(const Object& object) {
    propagators_.insert_or_assign(object.variable,
                                  std::pair(object.formula("numerator"), object.formula("denominator")));
  }

  void add_form_factor(const Object& object) {
    result_.form_factors.insert_or_assign(name_of(object), object.formula("value"));
  }

  int order_named(const std::string& name) {
    const auto [known, is_new] = orders_.try_emplace(name, result_.order_kinds.size());
    if (is_new) result_.order_kinds.push_back({name, 1});
    return known->second;
  }

  void add_order(const Object& object) {
    Model::OrderKind& kind = result_.order_kinds[order_named(object.text("name"))];
    kind.weight = small_number(object.at("hierarchy"), 200);
    const int most =
        object.find("expansion_order") != nullptr ? whole_number_in(object.at("expansion_order")) : 0;
    if (most >= 1 && most <= 98) kind.most = most;
  }

  static int small_number(const Expression& expression, int limit) {
    const int value = whole_number_in(expression);
    if (std::abs(value) > limit) throw InputError(fmt::format("{} is beyond the limit of {}", value, limit));
    return value;
  }

  // Old models give a parameter's name in quotes.
  int parameter_in(const Expression& reference) const {
    return reference.kind == Expression::Kind::string
               ? index_of(result_.parameter_named, reference.text, "parameters.py")
               : index_of(parameters_, variable_in(reference), "parameters.py");
  }

  void add_particle(const Object& object) {
    std::vector<Definition::Species>& all = result_.species;
    ParticleId& id = particles_[object.variable];
    if (object.kind == "anti") {
      const ParticleId other = index_of(particles_, object.owner, "particles.py");
      id = other == dropped ? dropped : all[other].particle.anti;
      return;
    }
    const auto is_set = [&](const char* key) {
      return object.find(key) != nullptr && number_in(object.at(key)) != 0;
    };
    const int states = whole_number_in(object.at("spin")), pdg = whole_number_in(object.at("pdg_code"));
    if (states < 0 || is_set("goldstone") || is_set("GoldstoneBoson") || is_set("goldstoneboson"))
      return void(id = dropped);
    id = static_cast<ParticleId>(
        std::ranges::find(all, pdg, [](const auto& each) { return each.particle.pdg; }) - all.begin());
    if (id < std::ssize(all)) {
      if (all[id].particle.name == object.text("name")) return;  // an antiparticle that is spelt out
      throw InputError(fmt::format("two particles have the PDG code {}", pdg));
    }
    if (all.size() >= Definition::max_particles)
      throw InputError(
          fmt::format("the model is too large: the limit is {} particles", Definition::max_particles));

    const bool is_own_conjugate = object.text("name") == object.text("antiname");
    const double charge = object.find("charge") != nullptr ? number_in(object.at("charge")) : 0;
    Definition::Species species{{object.text("name"), pdg, is_own_conjugate ? id : id + 1, spin_of(states),
                                 colour_of(whole_number_in(object.at("color"))),
                                 static_cast<int>(std::lround(3 * std::clamp(charge, -1e6, 1e6)))},
                                parameter_in(object.at("mass")),
                                parameter_in(object.at("width"))};
    if (is_own_conjugate && conjugate(species.particle.colour) != species.particle.colour)
      throw InputError("a particle with this colour cannot be its own antiparticle");
    if (const Expression* own = object.find("propagator")) species.propagator = propagator_in(*own, object);
    all.push_back(species);
    if (is_own_conjugate) return;
    Particle& anti = species.particle;
    anti = {object.text("antiname"), -pdg, id, anti.spin, conjugate(anti.colour), -anti.charge_thirds};
    all.push_back(std::move(species));
  }

  // A dictionary has one for each gauge, and the unitary gauge's key is 0.
  std::optional<std::pair<Formula, Formula>> propagator_in(const Expression& reference,
                                                           const Object& particle) const {
    for (std::size_t i = 0; reference.kind == Expression::Kind::dictionary && i < reference.items.size();
         i += 2) {
      if (number_in(reference.items[i]) == 0) return propagator_in(reference.items[i + 1], particle);
    }
    if (reference.text.empty() || reference.text == "None") return std::nullopt;
    if (const auto found = propagators_.find(reference.text); found != propagators_.end())
      return found->second;
    const Formula missing{.place = particle.place,
                          .error = "propagators.py does not define " + quote(reference.text)};
    return std::pair(missing, missing);
  }

  void add_coupling(const Object& object) {
    Definition::Coupling coupling{object.formula("value")};
    if (object.error.empty() && object.at("order").kind != Expression::Kind::dictionary)
      throw InputError("'order' must be a dictionary");
    const std::span items =
        object.error.empty() ? std::span(object.at("order").items) : std::span<Expression>();
    for (std::size_t i = 0; i < items.size(); i += 2)
      coupling.orders[order_named(items[i].text)] = small_number(items[i + 1], 20);
    couplings_[object.variable] = static_cast<int>(result_.couplings.size());
    result_.couplings.push_back(std::move(coupling));
  }

  void add_structure(const Object& object) {
    structures_[object.variable] = static_cast<int>(result_.structures.size());
    Definition::Structure& structure =
        result_.structures.emplace_back(Definition::Structure{.place = object.place});
    try {
      structure.text = object.text("structure");
    } catch (const InputError& error) {
      structure.error = error.what();
    }
  }

  void add_interaction(const Object& object) {
    Definition::Interaction interaction{.place = object.place};
    for (const Expression& reference : object.list("particles"))
      interaction.particles.push_back(index_of(particles_, variable_in(reference), "particles.py"));
    // Two legs make a counterterm.
    if (interaction.particles.size() < 3 || std::ranges::count(interaction.particles, dropped) > 0) return;
    if (interaction.particles.size() > max_vertex_legs)
      throw InputError(fmt::format("the vertex is too large: the limit is {} legs", max_vertex_legs));
    for (const Expression& colour : object.list("color")) interaction.colours.push_back(colour.text);
    const std::span<const Expression> structures = object.list("lorentz"),
                                      pairs = object.at("couplings").items;
    if (object.at("couplings").kind != Expression::Kind::dictionary)
      throw InputError("'couplings' must be a dictionary");
    for (std::size_t i = 0; i < pairs.size(); i += 2) {
      const std::span<const Expression> key = items_of(pairs[i]);
      const int colour = key.size() == 2 ? whole_number_in(key[0]) : -1,
                structure = key.size() == 2 ? whole_number_in(key[1]) : -1;
      if (colour < 0 || colour >= std::ssize(interaction.colours) || structure < 0 ||
          structure >= std::ssize(structures))
        throw InputError("a key of 'couplings' must be the places of a colour and a Lorentz structure");
      for (const Expression& coupling : items_of(pairs[i + 1])) {
        interaction.terms.push_back({colour,
                                     index_of(structures_, variable_in(structures[structure]), "lorentz.py"),
                                     index_of(couplings_, variable_in(coupling), "couplings.py")});
      }
    }
    result_.interactions.push_back(std::move(interaction));
  }

  const std::string& folder_;
  const ModelFiles& files_;
  Definition& result_;
  Variables parameters_, particles_, orders_, couplings_, structures_;
  std::map<std::string, std::pair<Formula, Formula>> propagators_;
};

}  // namespace

Definition::Definition(const std::string& folder, const ModelFiles& files) {
  for (const char* name : std::span(file_names).first(needed_files)) {
    if (!files.contains(name)) throw InputError(fmt::format("the model {} lacks {}", folder, name));
  }
  DefinitionReader(folder, files, *this).read();
}

}  // namespace femto::generate::ufo
