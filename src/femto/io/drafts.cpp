#include "femto/io/drafts.hpp"

#include <array>
#include <atomic>
#include <random>

#include <fmt/format.h>
#include <unistd.h>

namespace femto::io {
namespace {

// A signal handler may take no lock, so the names are listed in slots. A command has three outputs at most.
std::array<std::atomic<const char*>, 64> listed_drafts;

void replace_listed(const char* from, const char* to) {
  for (std::atomic<const char*>& slot : listed_drafts) {
    if (const char* expected = from; slot.compare_exchange_strong(expected, to)) return;
  }
}

}  // namespace

DraftName::DraftName(const std::filesystem::path& beside)
    : path_(beside.parent_path() / fmt::format(".femto-{}-{:08x}.part", getpid(), std::random_device{}())) {
  replace_listed(nullptr, path_.c_str());
}

DraftName::~DraftName() {
  unlink(path_.c_str());
  replace_listed(path_.c_str(), nullptr);
}

void remove_drafts() noexcept {
  for (const std::atomic<const char*>& slot : listed_drafts) {
    if (const char* const name = slot) unlink(name);
  }
}

}  // namespace femto::io
