#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "femto/generate/model/model.hpp"

namespace femto::generate {

/// The particles that one name stands for.
using Choices = std::vector<ParticleId>;

struct OrderLimit {
  Orders weights{};      ///< the limit is on the sum of the orders with these weights
  bool squared = false;  ///< on terms of |M|^2 rather than on diagrams
  int least = 0;
  int most = 1000;

  int total(const Orders& orders) const;
  bool allows(const Orders& orders) const { return total(orders) >= least && total(orders) <= most; }
};

/// Which of the diagrams between given particles count.
struct DiagramFilter {
  std::vector<OrderLimit> orders;
  Choices forbidden;                        ///< `/ z`
  Choices forbidden_in_s_channel;           ///< `$$ z`
  Choices vetoed_on_shell;                  ///< `$ z`
  std::vector<Choices> required_s_channel;  ///< `> z >`

  /// Keeps only the diagrams that the other keeps too.
  void narrow_to(const DiagramFilter& other);
};

/// A process as typed, with its names looked up.
struct Process {
  std::string text;
  std::vector<Choices> incoming;
  std::vector<Choices> outgoing;
  DiagramFilter filter;
  std::vector<Process> decays;
  std::optional<int> tag;  ///< `@N`
};

/// Reads `p p > t t~ j QED=0 / h, t > b w+ @1`. Throws `InputError` naming the process and the cause.
Process parse_process(std::string_view text, const Model& model);

/// Reads a decay, such as `t > b w+, w+ > l+ vl`, in the same way.
Process parse_decay(std::string_view text, const Model& model);

/// Reads `name = a b c / d`, with or without the equals sign, into the model's labels.
void define_label(std::string_view text, Model& model);
/// The same for an entry `define name = ...` of a list of processes. Returns whether it was one.
bool define_if_label(std::string_view entry, Model& model);

}  // namespace femto::generate
