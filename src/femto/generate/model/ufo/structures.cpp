#include "femto/generate/model/ufo/structures.hpp"

#include <fmt/format.h>

#include "femto/generate/model/ufo/numbers.hpp"

namespace femto::generate::ufo {
namespace {

using Factor = LorentzFactor::Kind;
using Operation = ScalarFactor::Function;

// The largest published structure has about 1,000.
constexpr std::size_t max_monomials = 100000;
// A summed index keeps its name until its second use, and then gets a number from here down that is its own
// within the monomial. So a product of two closed sums may use one name in both.
constexpr int first_closed = -1'000'000;

template <class Visit>
void for_each_index(Monomial& monomial, Visit visit) {
  for (LorentzFactor& factor : monomial.factors)
    std::for_each_n(factor.indices.begin(), factor.rank(), visit);
}

Monomial times(Monomial a, Monomial b) {
  int next_closed = first_closed;
  for_each_index(a, [&](int index) { next_closed = std::min(next_closed, index - 1); });
  const int shift = next_closed - first_closed;
  for_each_index(b, [&](int& index) {
    if (index <= first_closed) next_closed = std::min(next_closed, (index += shift) - 1);
  });
  for_each_index(b, [&](int& index) {
    if (index >= 0 || index <= first_closed) return;
    const int name = index;
    for_each_index(a, [&](int& other) { other = other == name ? index = next_closed-- : other; });
  });
  a.coefficient *= b.coefficient;
  a.factors.insert(a.factors.end(), b.factors.begin(), b.factors.end());
  a.scalars.insert(a.scalars.end(), b.scalars.begin(), b.scalars.end());
  if (a.factors.size() + a.scalars.size() > 100) throw InputError("a product has too many factors");
  return a;
}

/// A value for `Evaluator`.
struct Polynomial {
  Polynomial(Complex constant)
      : terms(constant != 0.0 ? 1 : 0, Monomial{constant}) {}  // NOLINT(*-explicit-*)
  explicit Polynomial(LorentzStructure monomials) : terms(std::move(monomials)) {}

  std::optional<Complex> number() const {
    Complex sum = 0;
    for (const Monomial& term : terms) {
      if (!term.factors.empty() || !term.scalars.empty()) return std::nullopt;
      sum = added(sum, term.coefficient);
    }
    return sum;
  }

  bool is_scalar() const {
    bool has_free_index = false;
    for (Monomial term : terms)
      for_each_index(term, [&](int index) { has_free_index |= index > first_closed; });
    return !has_free_index;
  }

  Polynomial through(Operation function) const {
    if (!is_scalar()) throw InputError("a function or a division is applied to something with an index");
    return Polynomial({{.scalars = {{function, std::make_shared<const LorentzStructure>(terms)}}}});
  }

  // A sum such as p^2 - M^2 stays whole in a product, where multiplying it out would lose digits.
  Polynomial as_factor() const {
    if (terms.size() < 2) return *this;
    return number() ? Polynomial(*number()) : is_scalar() ? through(Operation::itself) : *this;
  }

  friend Polynomial operator+(Polynomial a, const Polynomial& b) {
    if (a.terms.size() + b.terms.size() > max_monomials) throw InputError("the structure has too many terms");
    a.terms.insert(a.terms.end(), b.terms.begin(), b.terms.end());
    return a;
  }

  friend Polynomial operator*(const Polynomial& a, const Polynomial& b) {
    const Polynomial first = b.number() ? a : a.as_factor(), second = a.number() ? b : b.as_factor();
    if (first.terms.size() * second.terms.size() > max_monomials)
      throw InputError("the structure has too many terms");
    Polynomial product(Complex(0));
    for (const Monomial& x : first.terms) {
      for (const Monomial& y : second.terms) product.terms.push_back(times(x, y));
    }
    return product;
  }

  friend Polynomial raised(const Polynomial& base, const Polynomial& exponent) {
    const std::optional<Complex> power = exponent.number();
    if (power && base.number()) return ufo::raised(*base.number(), *power);
    if (!power || *power != std::round(power->real()) || std::abs(*power) > 20)
      return (exponent * base.through(Operation::log)).through(Operation::exp);
    Polynomial product(Complex(1));
    for (int i = 0; i < std::abs(*power); ++i) product = product * base;
    return power->real() < 0 ? product.through(Operation::reciprocal) : product;
  }

  friend Polynomial apply(Elementary function, const Polynomial& x) {
    if (x.number()) return ufo::apply(function, *x.number());
    const Polynomial half(Complex(0.5));
    const auto turned = [&](double sign) { return (Complex(0, sign) * x).through(Operation::exp); };
    switch (function) {
      case Elementary::sqrt:
        return raised(x, half);
      case Elementary::exp:
        return x.through(Operation::exp);
      case Elementary::log:
        return x.through(Operation::log);
      case Elementary::sin:
        return Complex(0, -0.5) * turned(1) + Complex(0, 0.5) * turned(-1);
      case Elementary::cos:
        return half * (turned(1) + turned(-1));
      case Elementary::conjugate:
        return x.through(Operation::conjugate);
      case Elementary::real:
        return half * (x + x.through(Operation::conjugate));
      case Elementary::imag:
        return apply(Elementary::real, Complex(0, -1) * x);
      case Elementary::abs:
        return raised(x * x.through(Operation::conjugate), half);
      default:
        throw InputError("of momenta, femto takes no inverse, hyperbolic or tangent function");
    }
  }

  LorentzStructure terms;
};

class StructureReader {
 public:
  /// `own_line` is the mass and width of a propagator, whose text has other conventions than a vertex's.
  StructureReader(const Definition& definition, const Values& values, std::span<const Spin> spins,
                  std::optional<std::pair<double, double>> own_line = {})
      : definition_(definition), values_(values), spins_(spins), own_line_(own_line) {}

  Polynomial read(const Formula& formula) {
    return Evaluator<Polynomial>(definition_.functions, [this](const Expression& e) {
      return e.kind == Expression::Kind::name ? named(e.text)
                                              : tensor(e.items[0].text, std::span(e.items).subspan(1));
    })(formula);
  }

  /// Checks that each monomial has the indices of the legs, and numbers the summed ones from -1.
  LorentzStructure finished(Polynomial polynomial) const {
    std::vector<int> wanted;
    for (int slot = 0; slot < std::ssize(spins_); ++slot) {
      if (spins_[slot] != Spin::scalar) wanted.push_back(slot);
      if (spins_[slot] == Spin::tensor) wanted.push_back(LorentzFactor::second_index(slot));
    }
    for (Monomial& monomial : polynomial.terms) {
      std::vector<int> free, closed;
      for_each_index(monomial, [&](int& index) {
        if (index > first_closed) return free.push_back(index);
        if (std::ranges::count(closed, index) == 0) closed.push_back(index);
        index = -1 - static_cast<int>(std::ranges::find(closed, index) - closed.begin());
      });
      if (!std::ranges::is_permutation(free, wanted))
        throw InputError("a term does not have each leg's indices once, and each summed index twice");
      if (!std::isfinite(std::abs(monomial.coefficient)))
        throw InputError("with these parameters it is not finite");
    }
    return std::move(polynomial.terms);
  }

 private:
  std::optional<Polynomial> named(const std::string& name) {
    if (const auto form_factor = definition_.form_factors.find(name);
        form_factor != definition_.form_factors.end()) {
      if (std::exchange(in_form_factor_, true)) throw InputError("a form factor refers to another");
      Polynomial value = read(form_factor->second).as_factor();
      in_form_factor_ = false;
      return value;
    }
    const std::optional<RunningValue> value = values_.named(name);
    // A correction to a width has the card's alpha_s, as the width itself does.
    if (value && value->runs() && !own_line_)
      throw InputError(
          fmt::format("{} runs with alpha_s, which femto can honour only in a coupling", quote(name)));
    return value ? std::optional<Polynomial>(value->value) : std::nullopt;
  }

  int slot_of(int leg) const {
    if (leg < 1 || leg > std::ssize(spins_)) throw InputError(fmt::format("there is no leg {}", leg));
    return leg - 1;
  }

  // Spinor and Lorentz indices are separate sets, which get the odd and the even numbers.
  int index_of(const Expression& e, bool of_spinor) {
    constexpr int most_named = 100000;
    const int number = e.kind == Expression::Kind::string
                           ? -most_named - quoted_.try_emplace(e.text, quoted_.size()).first->second
                           : whole_number_in(e);
    if (number < -2 * most_named) throw InputError("an index is too large");
    if (number < 0) return 2 * number - (of_spinor ? 1 : 0);
    const int second = own_line_ ? 50 : 2000;
    const int slot = slot_of(number > second ? number - second : number % 1000);
    if ((spins_[slot] == Spin::fermion) != of_spinor)
      throw InputError(fmt::format("leg {} has no such index", slot + 1));
    return number > second ? LorentzFactor::second_index(slot) : slot;
  }

  std::optional<Polynomial> tensor(const std::string& name, std::span<const Expression> arguments) {
    if (own_line_ && arguments.size() == 1) {
      const auto [mass, width] = *own_line_;
      if (name == "Mass" || name == "Width") return Complex(name == "Mass" ? mass : width);
      if (name == "OverMass2") return Complex(mass != 0 ? 1 / (mass * mass) : 0);
    }
    if (name == "PSlash" && arguments.size() == 3) {
      const Expression mu{.kind = Expression::Kind::string};
      return *tensor("Gamma", std::array{mu, arguments[0], arguments[1]}) *
             *tensor("P", std::array{mu, arguments[2]});
    }
    constexpr std::array names = {"Metric",   "P",      "Epsilon", "Gamma", "Sigma",
                                  "Identity", "Gamma5", "ProjM",   "ProjP"};
    const auto* const found = std::ranges::find(names, name);
    if (found == names.end()) return std::nullopt;
    LorentzFactor factor{static_cast<Factor>(found - names.begin())};
    const bool is_momentum = factor.kind == Factor::momentum;
    if (std::ssize(arguments) != factor.rank() + (is_momentum ? 1 : 0))
      throw InputError(quote(name) + " has the wrong number of indices");
    for (int i = 0; i < factor.rank(); ++i) {
      factor.indices[i] = index_of(arguments[i], i >= factor.lorentz_indices());
      if (std::count(factor.indices.begin(), factor.indices.begin() + i, factor.indices[i]) > 0)
        throw InputError(quote(name) + " has one index twice");
    }
    if (is_momentum) factor.indices[1] = own_line_ ? 1 : slot_of(whole_number_in(arguments[1]));
    // A vertex's momenta leave it.
    return Polynomial({{is_momentum && !own_line_ ? -1 : 1, {factor}}});
  }

  const Definition& definition_;
  const Values& values_;
  std::span<const Spin> spins_;
  std::optional<std::pair<double, double>> own_line_;
  std::map<std::string, int> quoted_;
  bool in_form_factor_ = false;
};

}  // namespace

LorentzStructure vertex_structure(const Definition& definition, int structure, std::span<const Spin> spins,
                                  const Values& values) {
  const Definition::Structure& source = definition.structures[structure];
  return at_place(source.place, [&] {
    if (!source.error.empty()) throw InputError(source.error);
    StructureReader reader(definition, values, spins);
    return reader.finished(reader.read({parse_expression(source.text), source.place}));
  });
}

LorentzStructure own_propagator(const Definition& definition, ParticleId id, double width,
                                const Values& values) {
  const Definition::Species& species = definition.species[id];
  const Formula &numerator = species.propagator->first, &denominator = species.propagator->second;
  const std::array spins = {species.particle.spin, species.particle.spin};
  StructureReader reader(definition, values, spins, std::pair(std::abs(values.mass(id)), width));
  return at_place(numerator.place, [&] {
    return reader.finished(reader.read(numerator) *
                           raised(reader.read(denominator), Polynomial(Complex(-1))));
  });
}

}  // namespace femto::generate::ufo
