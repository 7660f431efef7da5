#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "femto/tensor/tensor.hpp"

namespace femto::tensor {

using Indices = std::vector<int>;

/// A product of tensors, as `"ik,kj->ij"` or `"c(i,j)=a(i,k)*b(k,j)"`. Indices are numbered as they first
/// appear in the inputs, so nothing depends on their names.
struct Expression {
  static constexpr std::size_t max_inputs = 64, max_indices = 64, max_rank = 32;
  static constexpr int ellipsis = -1;

  /// Throws `InputError`, pointing at the character.
  Expression(std::string_view text);
  Expression(const char* text) : Expression(std::string_view(text)) {}
  Expression(const std::string& text) : Expression(std::string_view(text)) {}

  std::vector<Indices> inputs;
  Indices output;
  std::vector<std::string> index_names;
  bool accumulates = false;  ///< written with `+=`, which makes beta 1 unless a run says otherwise

  /// With each `...` spelled out for inputs of these layouts.
  Expression expanded(std::span<const Layout> layouts) const;
  /// Each index's extent, from the layouts of the inputs and, if there is one more, the output. Throws
  /// `InputError` naming the index whose extents differ. Any `...` must have been expanded.
  Extents extents(std::span<const Layout> layouts) const;
  Extents output_extents(std::span<const Layout> input_layouts) const;
};

/// The extents of some of the indices.
Extents select(const Extents& extents, const Indices& indices);

}  // namespace femto::tensor
