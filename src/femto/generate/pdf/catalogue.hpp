#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "femto/generate/pdf/metadata.hpp"

namespace femto::generate {

/// The LHAPDF sets on this machine, and the ids that name sets. An empty folder stands for the built-in set.
class PdfCatalogue {
 public:
  /// The folder for a name, an id, or the path of a folder or its .info file. Throws `InputError` if there is
  /// none.
  std::filesystem::path find(const std::string& wanted) const;

  /// The id of member 0, or 0 if the set has none. The index decides, so that a modified copy of a set does
  /// not pass for the original; a set that it lacks may take a free id by its `SetIndex`.
  int first_id(const std::string& name, const PdfMetadata& info) const;

  /// The set's settings, over the defaults of the first lhapdf.conf.
  static PdfMetadata read_info(const std::filesystem::path& folder);
  static std::filesystem::path info_file(const std::filesystem::path& folder);

 private:
  static std::map<std::int64_t, std::string> read_index();
  std::filesystem::path find_id(std::int64_t id) const;

  std::map<std::int64_t, std::string> index_ = read_index();  // names by the id of member 0
};

}  // namespace femto::generate
