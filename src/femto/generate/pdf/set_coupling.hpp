#pragma once

#include <string>

#include "femto/generate/pdf/metadata.hpp"
#include "femto/generate/pdf/pdf_set.hpp"

namespace femto::generate {

/// A set's alpha_s as a table, for each `AlphaS_Type` of LHAPDF (arXiv:1412.7420). Errors name `file`.
CouplingTable tabulate_coupling(const PdfMetadata& info, const std::string& file);

}  // namespace femto::generate
