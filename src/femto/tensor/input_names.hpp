#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace femto::tensor {

/// `a` and `b`, for the valid expression `c(i,j)=a(i,k)*b(k,j)`. One in the form of `einsum` has none.
std::vector<std::string> input_names(std::string_view text);

}  // namespace femto::tensor
