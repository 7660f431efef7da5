#include "femto/core/mpi/plugin.hpp"

#include <algorithm>
#include <cstdint>
#include <thread>

#include <mpi.h>

#include "femto/core/error.hpp"
#include "femto/core/timing.hpp"

namespace femto {
namespace {

constexpr std::size_t most_bytes_at_once = std::size_t{1} << 30;  // MPI counts in int

// MPI's default handler ends the job on any failure, so no status is left to check.
class World final : public MpiWorld {
 public:
  World() {
    int started = 0, finished = 0, threading = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&finished);
    if (finished != 0) throw Error("MPI has been shut down, and cannot start again in one process");
    owns_mpi_ = started == 0;
    if (owns_mpi_) MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &threading);
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  std::vector<std::string> exchange(std::span<const std::string_view> messages,
                                    const std::function<void()>& while_waiting) override {
    if (!requests_.empty()) throw Error("the ranks are out of step after an interrupted exchange");
    sent_sizes_.assign(size_, 0);
    received_sizes_.assign(size_, 0);
    std::ranges::transform(messages, sent_sizes_.begin(), &std::string_view::size);
    MPI_Ialltoall(sent_sizes_.data(), 1, MPI_UINT64_T, received_sizes_.data(), 1, MPI_UINT64_T, ranks_,
                  &requests_.emplace_back());
    wait(while_waiting);

    received_.assign(size_, {});
    for (int other = 0; other < size_; ++other) {
      received_[other].resize(received_sizes_[other]);
      in_pieces(received_[other].data(), received_sizes_[other], other, MPI_Irecv);
    }
    for (int other = 0; other < size_; ++other)
      in_pieces(messages[other].data(), messages[other].size(), other, MPI_Isend);
    wait(while_waiting);
    return std::move(received_);
  }

  void leave() noexcept override {
    if (!requests_.empty()) return;
    MPI_Comm_free(&ranks_);
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  template <class Byte, class Transfer>
  void in_pieces(Byte* bytes, std::size_t size, int other, Transfer transfer) {
    for (std::size_t done = 0; done < size; done += most_bytes_at_once) {
      transfer(bytes + done, static_cast<int>(std::min(size - done, most_bytes_at_once)), MPI_BYTE, other, 0,
               ranks_, &requests_.emplace_back());
    }
  }

  // Polling lets Ctrl-C through, and a long wait gives its core to ranks that have work.
  void wait(const std::function<void()>& while_waiting) {
    const Stopwatch watch;
    for (int done = 0; done == 0;) {
      MPI_Testall(static_cast<int>(requests_.size()), requests_.data(), &done, MPI_STATUSES_IGNORE);
      if (done != 0 || watch.seconds() < 2e-3) continue;
      if (while_waiting) while_waiting();
      std::this_thread::sleep_for(std::chrono::microseconds(20));
    }
    requests_.clear();
  }

  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  bool owns_mpi_ = false;
  // Members, since MPI may still hold their addresses when a wait is interrupted.
  std::vector<MPI_Request> requests_;
  std::vector<std::uint64_t> sent_sizes_, received_sizes_;
  std::vector<std::string> received_;
};

}  // namespace
}  // namespace femto

extern "C" __attribute__((visibility("default"))) const void* femto_plugin() {
  static const femto::MpiPlugin plugin{[]() -> femto::MpiWorld* { return new femto::World; }};
  return &plugin;
}
