#include "femto/generate/process/process.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "femto/core/error.hpp"
#include "femto/core/text.hpp"
#include "femto/generate/process/legs.hpp"

namespace femto::generate {
namespace {

bool is_comparison(std::string_view token) { return token.find_first_of("<=>") == 0; }

// Words, and the punctuation between them, which needs no spaces around it.
std::vector<std::string> tokenise(std::string_view text) {
  std::vector<std::string> tokens;
  for (std::string_view word : split(text, " \t\n\r")) {
    while (!word.empty()) {
      std::size_t size = std::min(word.find_first_of("<=>,()/$@|[]{}"), word.size());
      if (size == 0)
        size = word.starts_with("$$") || (is_comparison(word) && word.substr(1).starts_with('=')) ? 2 : 1;
      tokens.push_back(to_lower(word.substr(0, size)));
      word.remove_prefix(size);
    }
  }
  return tokens;
}

Choices look_up(const std::string& name, const Model& model) {
  if (const auto label = model.labels.find(name); label != model.labels.end()) return label->second;
  if (const auto particle = model.find(name)) return {*particle};
  if (const auto pdg = parse_integer(name); pdg && std::abs(*pdg) < 100) {
    if (const auto particle = model.find(static_cast<int>(*pdg))) return {*particle};
  }
  std::vector<std::string> known;
  known.reserve(model.particles.size() + model.labels.size());
  for (const Particle& particle : model.particles) known.push_back(particle.name);
  for (const auto& [label, members] : model.labels) known.push_back(label);
  std::string hint = name.ends_with("bar") ? name.substr(0, name.size() - 3) + "~" : name;
  // Spelled-out names are too far from the short ones for the nearest spelling to be a help.
  for (const auto& [spelled, meant] : {std::pair{"gamma", "a"},
                                       {"photon", "a"},
                                       {"gluon", "g"},
                                       {"higgs", "h"},
                                       {"top", "t"},
                                       {"jet", "j"},
                                       {"tau+", "ta+"},
                                       {"tau-", "ta-"}}) {
    if (name == spelled) hint = meant;
  }
  throw InputError("unknown particle " + quote(name) + suggest(hint, known));
}

// MadGraph asks for loops in square brackets: [QCD] for corrections, and [noborn=QCD] for a process of loops.
void refuse_loops(const std::vector<std::string>& tokens) {
  if (std::ranges::count(tokens, "[") == 0) return;
  if (std::ranges::count(tokens, "noborn") + std::ranges::count(tokens, "sqrvirt") > 0)
    throw InputError("it is loop-induced, and femto has tree-level diagrams only");
  throw InputError(
      "[ ] asks for NLO corrections or a loop-induced process, and femto works at leading order");
}

void require_decay(const Process& decay) {
  if (decay.incoming.size() != 1 || decay.outgoing.size() < 2)
    throw InputError("a decay has the form 'A > B C'");
  if (std::ranges::any_of(decay.filter.orders, &OrderLimit::squared))
    throw InputError("a decay cannot have squared orders");
}

class Parser {
 public:
  Parser(std::string_view text, const Model& model) : tokens_(tokenise(text)), model_(model) {}

  Process parse(std::size_t incoming) {
    if (peek() == "add" && peek(1) == "process") next_ += 2;
    accept("generate");
    refuse_loops(tokens_);
    Process process = chain(0);
    if (next_ < tokens_.size()) unexpected();
    if (incoming == 1) require_decay(process);
    if (process.incoming.size() != incoming) throw InputError("a process has two incoming particles");
    process.tag = tag_;
    return process;
  }

 private:
  std::string peek(std::size_t ahead = 0) const {
    return next_ + ahead < tokens_.size() ? tokens_[next_ + ahead] : "";
  }

  bool accept(std::string_view token) {
    if (peek() != token) return false;
    ++next_;
    return true;
  }

  [[noreturn]] void unexpected() const {
    if (peek() == "{") throw InputError("polarised particles in { } are not supported");
    throw InputError(peek().empty() ? "it ends too soon; the form is 'A B > C D'"
                                    : "unexpected " + quote(peek()));
  }

  int whole_number() {
    const auto value = parse_integer(peek());
    if (!value || *value < 0 || *value > 1'000'000)
      throw InputError("expected a whole number from 0 up, not " + quote(peek()));
    ++next_;
    return static_cast<int>(*value);
  }

  // aS and aEW count powers of the alphas in |M|^2, each of which is two of a coupling.
  static bool counts_alphas(const std::string& name) { return name == "as" || name == "aew"; }

  std::optional<OrderLimit> order_named(std::string name) const {
    if (counts_alphas(name)) name = name == "as" ? "qcd^2" : "qed^2";
    OrderLimit limit{.squared = name.ends_with("^2")};
    if (limit.squared) name.resize(name.size() - 2);
    if (name == "ew") name = "qed";
    for (std::size_t i = 0; i < limit.weights.size(); ++i) {
      const Model::OrderKind& kind = model_.order_kinds[i];
      limit.weights[i] = name == "weighted" ? kind.weight : name == to_lower(kind.name) ? 1 : 0;
    }
    return limit.weights != Orders{} ? std::optional(limit) : std::nullopt;
  }

  bool at_particle() const {
    const bool is_order = is_comparison(peek(1)) && (peek(1) != ">" || order_named(peek()));
    return !peek().empty() && peek().find_first_of("<=>,()/$@|[]{}") != 0 && !is_order;
  }

  std::vector<Choices> particles() {
    std::vector<Choices> list;
    while (at_particle()) {
      const auto [copies, name] = with_count(tokens_[next_++]);
      Choices choices = look_up(name, model_);
      while (accept("|") && at_particle())
        std::ranges::copy(look_up(tokens_[next_++], model_), std::back_inserter(choices));
      list.insert(list.end(), copies, choices);
    }
    if (list.empty()) unexpected();
    return list;
  }

  // `2j` stands for `j j`.
  std::pair<int, std::string> with_count(const std::string& word) const {
    const bool counted = word.size() > 1 && word[0] >= '1' && word[0] <= '9' && !parse_integer(word) &&
                         !model_.labels.contains(word);
    return counted ? std::pair(word[0] - '0', word.substr(1)) : std::pair(1, word);
  }

  void add_particles(Choices& to) {
    for (const Choices& choices : particles()) to.insert(to.end(), choices.begin(), choices.end());
  }

  OrderLimit order_limit() {
    std::optional<OrderLimit> limit = order_named(peek());
    if (!limit) {
      throw InputError("unknown coupling order " + quote(peek()) +
                       suggest(peek(), {model_.order_kinds[0].name, model_.order_kinds[1].name}));
    }
    const std::string comparison = peek(1);
    const int unit = counts_alphas(peek()) ? 2 : 1;
    next_ += 2;
    const int value = unit * whole_number();
    if (comparison.starts_with('>') || comparison == "==")
      limit->least = comparison == ">" ? value + 1 : value;
    if (!comparison.starts_with('>')) limit->most = comparison == "<" ? value - 1 : value;
    return *limit;
  }

  Process stage() {
    Process process;
    process.incoming = particles();
    if (!accept(">")) unexpected();
    process.outgoing = particles();
    if (accept(">")) process.filter.required_s_channel = std::exchange(process.outgoing, particles());
    if (std::max(process.incoming.size() + process.outgoing.size(),
                 process.filter.required_s_channel.size()) > max_legs)
      throw InputError("it is too large: the limit is " + std::to_string(max_legs) + " particles");
    add_restrictions(process);
    return process;
  }

  void add_restrictions(Process& process) {
    while (true) {
      if (accept("/")) {
        add_particles(process.filter.forbidden);
      } else if (accept("$$")) {
        add_particles(process.filter.forbidden_in_s_channel);
      } else if (accept("$")) {
        add_particles(process.filter.vetoed_on_shell);
      } else if (accept("@")) {
        tag_ = whole_number();
      } else if (is_comparison(peek(1)) && peek().find_first_of(",()") != 0) {
        process.filter.orders.push_back(order_limit());
      } else {
        return;
      }
    }
  }

  Process chain(int depth) {
    if (depth > max_legs) throw InputError("its decays are nested too deeply");
    Process process = stage();
    while (accept(",")) {
      const bool nested = accept("(");
      process.decays.push_back(nested ? chain(depth + 1) : stage());
      if (nested && !accept(")")) unexpected();
      add_restrictions(process.decays.back());  // those that follow its bracket
      require_decay(process.decays.back());
    }
    return process;
  }

  std::vector<std::string> tokens_;
  std::size_t next_ = 0;
  const Model& model_;
  std::optional<int> tag_;
};

Process parse_reaction(std::string_view text, const Model& model, std::size_t incoming) {
  try {
    Process process = Parser(strip_comment(text), model).parse(incoming);
    process.text = trim(text);
    return process;
  } catch (const InputError& error) {
    throw InputError((incoming == 1 ? "decay " : "process ") + quote(text) + ": " + error.what());
  }
}

}  // namespace

void DiagramFilter::narrow_to(const DiagramFilter& other) {
  const auto append = [](auto& to, const auto& from) { to.insert(to.end(), from.begin(), from.end()); };
  append(orders, other.orders);
  append(forbidden, other.forbidden);
  append(forbidden_in_s_channel, other.forbidden_in_s_channel);
  append(required_s_channel, other.required_s_channel);
}

int OrderLimit::total(const Orders& orders) const {
  return std::inner_product(weights.begin(), weights.end(), orders.begin(), 0);
}

Process parse_process(std::string_view text, const Model& model) { return parse_reaction(text, model, 2); }

Process parse_decay(std::string_view text, const Model& model) { return parse_reaction(text, model, 1); }

void define_label(std::string_view text, Model& model) {
  std::vector<std::string> tokens = tokenise(text);
  std::erase_if(tokens, [](const std::string& token) { return token == "=" || token == "|"; });
  if (tokens.size() < 2 || model.find(tokens[0]))
    throw InputError("a label is defined as 'NAME = particles', with a name that no particle has");
  Choices members;
  bool removing = false;
  for (const std::string& token : std::span(tokens).subspan(1)) {
    removing |= token == "/";
    for (const ParticleId particle : token == "/" ? Choices{} : look_up(token, model)) {
      if (removing) std::erase(members, particle);
      if (!removing && std::ranges::count(members, particle) == 0) members.push_back(particle);
    }
  }
  if (members.empty()) throw InputError("the label " + quote(tokens[0]) + " has no particles");
  model.labels[tokens[0]] = members;
}

bool define_if_label(std::string_view entry, Model& model) {
  constexpr std::string_view command = "define ";
  if (!trim(entry).starts_with(command)) return false;
  define_label(trim(entry).substr(command.size()), model);
  return true;
}

}  // namespace femto::generate
