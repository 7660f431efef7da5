#include "femto/generate/model/colour.hpp"

#include <algorithm>
#include <cmath>

#include "femto/core/error.hpp"

namespace femto::generate {
namespace {

using End = Flow::End;

// Coefficients are small rationals times powers of sqrt(2), so anything below this is rounding.
constexpr double negligible_colour = 1e-10;

// The sign of an epsilon tensor whose label `from` is renamed `to`, once its labels are sorted again.
double renaming_sign(const Flow& flow, int junction, End end, int from, int to) {
  double sign = 1;
  for (const int member : flow.members(junction, end))
    sign *= member != from && (member < from) != (member < to) ? -1 : 1;
  return sign;
}

int free_bridge(const Flow& flow) {
  for (int index = 0; index < Flow::bridges; ++index) {
    if (flow.next(Flow::bridge(index)) == Flow::none) return Flow::bridge(index);
  }
  throw InputError("it is too large: the limit is two colour lines between epsilons");
}

/// Joins the line that ends at `end` to the line that starts at `start`, and hands `then` each resulting
/// flow with its coefficient.
template <class Then>
void join(Flow flow, double coefficient, int end, int start, ColourAccuracy accuracy, const Then& then) {
  const int before = flow.previous(end), after = flow.next(start);
  if (before == start) return flow.link(start, Flow::none), then(flow, 3 * coefficient);

  const bool between_junctions = Flow::is_junction(before) && Flow::is_junction(after);
  const bool dissolves = between_junctions && accuracy == ColourAccuracy::exact;
  // What takes the place of each label at its junction. Those of dissolving junctions go to the front.
  const int passed = dissolves ? Flow::none : between_junctions ? free_bridge(flow) : 0;
  const int new_start = between_junctions ? passed : before, new_end = between_junctions ? passed : after;
  if (Flow::is_junction(after)) coefficient *= renaming_sign(flow, after, End::of_lines, start, new_start);
  if (Flow::is_junction(before)) {
    coefficient *= renaming_sign(flow, before, End::start_of_lines, end, new_end);
    flow.detach(end);
  }
  flow.link(start, Flow::none);
  if (!dissolves) {
    flow.link(before, new_end);
    if (between_junctions) flow.link(passed, after);
    return then(flow, coefficient);
  }

  // epsilon_iab epsilon_icd = delta_ac delta_bd - delta_ad delta_bc
  const std::vector<int> starts = flow.members(after, End::of_lines),
                         ends = flow.members(before, End::start_of_lines);
  for (const int label : ends) flow.detach(label);
  for (const int first : {0, 1}) {
    flow.link(starts[0], ends[first]);
    flow.link(starts[1], ends[1 - first]);
    then(flow, first == 0 ? coefficient : -coefficient);
  }
}

void add_summed(ColourTensor& sum, const Flow& flow, double coefficient, int a, int b,
                ColourAccuracy accuracy) {
  const auto keep = [&](Flow result, double factor) {
    if (result.has_lone_trace()) return;
    if (result.has_junctions()) result.sort_junctions();
    sum.emplace_back(result, factor);
  };
  const auto join_two = [&](double factor, int end, int start, int second_end, int second_start) {
    join(flow, factor, end, start, accuracy, [&](const Flow& joined, double so_far) {
      join(joined, so_far, second_end, second_start, accuracy, keep);
    });
  };
  const bool a_starts = flow.next(a) != Flow::none, b_starts = flow.next(b) != Flow::none;
  if (a_starts && b_starts) {
    // The Fierz identity: t^a_ij t^a_kl = delta_il delta_kj - delta_ij delta_kl / 3.
    join_two(coefficient, a, b, b, a);
    if (accuracy == ColourAccuracy::exact) join_two(-coefficient / 3, a, a, b, b);
    return;
  }
  if (!a_starts && !b_starts) return keep(flow, coefficient);
  const int end = a_starts ? b : a, start = a_starts ? a : b;
  if (Flow::has_twin(start) && flow.next(Flow::twin(start)) != Flow::none)
    return join_two(coefficient, end, start, Flow::twin(end), Flow::twin(start));
  join(flow, coefficient, end, start, accuracy, keep);
}

// Returns the sign that its junctions bring.
double swap_labels(Flow& flow, int first, int second) {
  const auto renamed = [=](int label) { return label == first ? second : label == second ? first : label; };
  const Flow old = flow;
  double sign = 1;
  for (const int label : {first, second}) flow.detach(label), flow.link(label, Flow::none);
  for (const int label : {first, second}) {
    const int before = old.previous(label), after = old.next(label), other = renamed(label);
    flow.link(other, renamed(after));
    if (before != Flow::none) flow.link(renamed(before), other);
    if (Flow::is_junction(after) && after != old.next(other))
      sign *= renaming_sign(old, after, End::of_lines, label, other);
    if (Flow::is_junction(before) && before != old.previous(other))
      sign *= renaming_sign(old, before, End::start_of_lines, label, other);
  }
  if (!old.has_junctions()) return 1;
  if (Flow::is_junction(old.next(first)) && old.next(first) == old.next(second)) sign = -sign;
  if (Flow::is_junction(old.previous(first)) && old.previous(first) == old.previous(second)) sign = -sign;
  flow.sort_junctions();
  return sign;
}

// The second flow's junctions and bridges are numbered anew, after the first's.
std::pair<Flow, double> combined(const Flow& first, Flow second) {
  if (!first.has_junctions() || !second.has_junctions()) return {first | second, 1};
  double sign = 1;
  for (int index = 0; index < Flow::bridges; ++index) {
    const int label = Flow::bridge(index);
    if (first.next(label) != Flow::none && second.next(label) != Flow::none)
      sign *= swap_labels(second, label, free_bridge(first | second));
  }
  Flow both = first;
  for (int label = 0; label < Flow::labels; ++label) {
    if (second.next(label) != Flow::none && !Flow::is_junction(second.next(label)))
      both.link(label, second.next(label));
  }
  for (const End end : {End::of_lines, End::start_of_lines}) {
    for (int index = 0; index < Flow::junctions; ++index) {
      const std::vector<int> members = second.members(Flow::junction(index), end);
      const int junction = members.empty() ? Flow::none : both.free_junction(end);
      for (const int label : members)
        end == End::of_lines ? both.link(label, junction) : both.link(junction, label);
    }
  }
  both.sort_junctions();
  return {both, sign};
}

}  // namespace

ColourTensor simplified(ColourTensor terms) {
  std::ranges::sort(terms);
  std::size_t kept = 0;
  for (const auto& [flow, coefficient] : terms) {
    if (kept > 0 && terms[kept - 1].first == flow) {
      terms[kept - 1].second += coefficient;
    } else {
      terms[kept++] = {flow, coefficient};
    }
  }
  terms.resize(kept);
  std::erase_if(terms, [](const auto& term) { return std::abs(term.second) < negligible_colour; });
  return {terms.begin(), terms.end()};  // with no spare room
}

void add_multiple(ColourTensor& sum, double factor, const ColourTensor& tensor) {
  for (const auto& [flow, coefficient] : tensor) sum.emplace_back(flow, factor * coefficient);
}

Flow chain_of(const std::vector<int>& labels) {
  Flow flow;
  for (std::size_t i = 1; i < labels.size(); ++i) flow.link(labels[i - 1], labels[i]);
  return flow;
}

ColourTensor colour_identity(int first, int second, Colour colour) {
  if (colour == Colour::singlet) return {{Flow(), 1}};
  if (colour == Colour::octet) return {{chain_of({first, second, first}), 1}};
  if (signed_dimension(colour) > 0) std::swap(first, second);
  if (!is_sextet(colour)) return {{chain_of({first, second}), 1}};
  return simplified({{chain_of({first, second}) | chain_of({Flow::twin(first), Flow::twin(second)}), 0.5},
                     {chain_of({first, Flow::twin(second)}) | chain_of({Flow::twin(first), second}), 0.5}});
}

ColourTensor product(const ColourTensor& first, const ColourTensor& second) {
  ColourTensor sum;
  for (const auto& [left, a] : first) {
    for (const auto& [right, b] : second) {
      const auto [both, sign] = combined(left, right);
      sum.emplace_back(both, sign * a * b);
    }
  }
  return simplified(std::move(sum));
}

ColourTensor sum_over(const ColourTensor& tensor, int first, int second) {
  ColourTensor sum;
  for (const auto& [flow, coefficient] : tensor)
    add_summed(sum, flow, coefficient, first, second, ColourAccuracy::exact);
  return simplified(std::move(sum));
}

ColourTensor contract(const ColourTensor& current, const ColourTensor& other, int label,
                      ColourAccuracy accuracy) {
  // A vertex's labels may include the free index, when two currents meet; move it out of the way.
  if (label == Flow::open)
    return contract(current, with_labels_swapped(other, label, Flow::slot(0)), Flow::slot(0), accuracy);
  ColourTensor sum;
  for (const auto& [first, a] : current) {
    for (const auto& [second, b] : other) {
      const auto [both, sign] = combined(first, second);
      add_summed(sum, both, sign * a * b, Flow::open, label, accuracy);
    }
  }
  return simplified(std::move(sum));
}

ColourTensor with_octet_traced(const ColourTensor& tensor, int label) {
  ColourTensor sum;
  for (const auto& [flow, coefficient] : tensor) {
    join(flow, coefficient, label, label, ColourAccuracy::exact, [&](Flow result, double factor) {
      result.link(label, label);
      if (result.has_junctions()) result.sort_junctions();
      sum.emplace_back(result, factor);
    });
  }
  return sum;
}

ColourTensor with_labels_swapped(const ColourTensor& tensor, int first, int second) {
  ColourTensor swapped = tensor;
  if (swapped.empty()) return swapped;
  const auto is_sextet_label = [&](int label) {
    const Flow& any = tensor.front().first;
    return Flow::has_twin(label) &&
           (any.next(Flow::twin(label)) != Flow::none || any.previous(Flow::twin(label)) != Flow::none);
  };
  const bool with_twins = is_sextet_label(first) || is_sextet_label(second);
  for (auto& [flow, coefficient] : swapped) {
    coefficient *= swap_labels(flow, first, second);
    if (with_twins) coefficient *= swap_labels(flow, Flow::twin(first), Flow::twin(second));
  }
  std::ranges::sort(swapped);
  return swapped;
}

}  // namespace femto::generate
