#pragma once

#include <filesystem>
#include <mutex>
#include <string>
#include <vector>

namespace femto::io {

/// The files of one job, kept so that no output replaces an input or another output, by any path or link.
/// Every reader and writer of `io/` reports to the ledger that is open on its thread, so a file that only a
/// card or a search path names is protected too. Each function throws `InputError` for such a clash.
class FileLedger {
 public:
  /// Keeps a ledger open on this thread while it lives.
  class Open {
   public:
    explicit Open(FileLedger& ledger);
    ~Open();
    Open(const Open&) = delete;
    Open& operator=(const Open&) = delete;

   private:
    FileLedger* outer_;
  };

  enum class Use {
    written,
    resumed,  ///< read and then written again, as a checkpoint is
  };

  /// Reserves a name before the work starts. `label` stands for it in messages, as `--output a.csv`.
  void declare_output(const std::filesystem::path& file, std::string label, Use use = Use::written);

  /// These do nothing where no ledger is open.
  static void before_reading(const std::filesystem::path& file);
  static void before_writing(const std::filesystem::path& file);
  /// For a checkpoint whose name the work makes up as it goes.
  static void before_resuming(const std::filesystem::path& file);

 private:
  struct Entry {
    std::filesystem::path file;
    std::string label;
    Use use = Use::written;
  };

  void refuse_if_input(const Entry& output) const;

  std::mutex mutex_;
  std::vector<Entry> inputs_, outputs_;
};

/// The absolute name that writing to `file` would make or replace: that at the end of any symbolic links.
std::filesystem::path link_target(const std::filesystem::path& file);

}  // namespace femto::io
