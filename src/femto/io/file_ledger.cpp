#include "femto/io/file_ledger.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "femto/core/error.hpp"
#include "femto/io/foreign/foreign_table.hpp"
#include "femto/io/output_file.hpp"

namespace femto::io {
namespace {

namespace fs = std::filesystem;

thread_local FileLedger* open_ledger = nullptr;

// A pipe or a device keeps nothing that could be lost. Files that do not exist yet are one if their folders
// and names are.
bool are_one_file(const fs::path& one, const fs::path& other) {
  std::error_code ignored;
  if (fs::exists(one, ignored))
    return fs::is_regular_file(one, ignored) && fs::equivalent(one, other, ignored);
  return one.filename() == other.filename() &&
         fs::equivalent(one.parent_path(), other.parent_path(), ignored);
}

// The shell may have pointed standard output at a file.
fs::path written_file(const fs::path& name) {
  return is_standard_output(name) ? "/dev/stdout" : link_target(name);
}

[[noreturn]] void refuse_replacing(const std::string& output, const std::string& input) {
  throw InputError(
      fmt::format("{} would overwrite the input {}; give the output another name", output, input));
}

}  // namespace

fs::path link_target(const fs::path& file) {
  constexpr int most_links = 40;  // as in Linux
  std::error_code ignored;
  fs::path target = fs::absolute(file, ignored);
  for (int link = 0; link < most_links && fs::is_symlink(target, ignored); ++link)
    target = target.parent_path() / fs::read_symlink(target, ignored);
  return target;
}

FileLedger::Open::Open(FileLedger& ledger) : outer_(std::exchange(open_ledger, &ledger)) {}
FileLedger::Open::~Open() { open_ledger = outer_; }

void FileLedger::declare_output(const fs::path& file, std::string label, Use use) {
  const std::lock_guard lock(mutex_);
  Entry output{written_file(TableName(file).file), std::move(label), use};
  refuse_if_input(output);
  for (const Entry& other : outputs_) {
    if (are_one_file(output.file, other.file))
      throw InputError(
          fmt::format("{} and {} are one file; each output needs its own", other.label, output.label));
  }
  outputs_.push_back(std::move(output));
}

void FileLedger::before_reading(const fs::path& file) {
  if (open_ledger == nullptr) return;
  const std::lock_guard lock(open_ledger->mutex_);
  Entry input{link_target(TableName(file).file), file.string()};
  for (const Entry& output : open_ledger->outputs_) {
    if (!are_one_file(input.file, output.file)) continue;
    if (output.use == Use::resumed) return;
    refuse_replacing(output.label, input.label);
  }
  if (std::ranges::count(open_ledger->inputs_, input.file, &Entry::file) == 0)
    open_ledger->inputs_.push_back(std::move(input));
}

void FileLedger::before_writing(const fs::path& file) {
  if (open_ledger == nullptr) return;
  const std::lock_guard lock(open_ledger->mutex_);
  open_ledger->refuse_if_input({written_file(file), file.string()});
}

void FileLedger::before_resuming(const fs::path& file) {
  if (open_ledger == nullptr) return;
  {
    const std::lock_guard lock(open_ledger->mutex_);
    const auto is_declared = [&](const Entry& output) {
      return output.use == Use::resumed && are_one_file(written_file(file), output.file);
    };
    if (std::ranges::any_of(open_ledger->outputs_, is_declared)) return;
  }
  open_ledger->declare_output(file, "the checkpoint " + file.string(), Use::resumed);
}

void FileLedger::refuse_if_input(const Entry& output) const {
  for (const Entry& input : inputs_) {
    if (are_one_file(output.file, input.file)) refuse_replacing(output.label, input.label);
  }
}

}  // namespace femto::io
