#pragma once

// A checkpoint is a mark, a version, a header and arrays. docs/cc-long-runs.md gives the layout.

#include <filesystem>

#include "femto/cc/config.hpp"
#include "femto/cc/result.hpp"
#include "femto/io/input_file.hpp"
#include "femto/io/output_file.hpp"

namespace femto::cc {

/// What tells one problem from another. The numbers agree between back ends only to rounding.
struct Fingerprint {
  std::uint64_t basis = 0, singles = 0, doubles = 0;
  double e_ref = 0, de_mbpt2 = 0, norm = 0;
};

/// How far (T) has come: the sum over the first so many triples of holes or, in the coupled scheme, sets of
/// them.
struct TriplesProgress {
  std::uint64_t done = 0;
  double sum = 0;
};

struct CheckpointHeader {
  /// A file of version 1 has the amplitudes of the m-scheme, and one of version 2 those of the coupled
  /// scheme.
  Scheme scheme = Scheme::m;
  Fingerprint problem;
  TriplesProgress triples;
  std::uint64_t kept_steps = 0;
  std::vector<Iteration> history;  ///< before the saved amplitudes

  std::string bytes() const;
  /// Throws `InputError`.
  static CheckpointHeader parse(std::string_view bytes);
};

/// The file appears whole at `commit`, and until then an older one stays.
class CheckpointWriter {
 public:
  CheckpointWriter(const std::filesystem::path& file, const CheckpointHeader& header);

  void write(std::string_view array);
  void commit() { file_.commit(); }

 private:
  io::OutputFile file_;
};

/// Throws `InputError` for a file that is no checkpoint, is damaged, or is of a later version.
class CheckpointReader {
 public:
  explicit CheckpointReader(const std::filesystem::path& file);

  const CheckpointHeader& header() const { return header_; }
  /// The next array, which must have this size.
  std::string read(std::size_t size);

 private:
  std::string take(std::size_t size);
  std::string section(std::size_t least, std::size_t most);

  io::InputFile file_;
  CheckpointHeader header_;
};

}  // namespace femto::cc
