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

// MPI's default handler ends the job on any failure, so there is seldom a status to check.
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
    share_counter();
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }
  TaskShare::Machine machine() const override { return {neighbours_, counter_}; }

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
    if (window_ != MPI_WIN_NULL) MPI_Win_free(&window_);
    MPI_Comm_free(&ranks_);
    if (owns_mpi_) MPI_Finalize();
  }

 private:
  // Some settings of MPI have no shared windows, which only costs some balance.
  void share_counter() {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    MPI_Comm_set_errhandler(machine, MPI_ERRORS_RETURN);
    void* address = nullptr;
    const int status = MPI_Win_allocate_shared(sizeof own_counter_, 1, MPI_INFO_NULL, machine,
                                               static_cast<void*>(&address), &window_);
    MPI_Comm_set_errhandler(machine, MPI_ERRORS_ARE_FATAL);
    int mapped = status == MPI_SUCCESS ? 1 : 0;
    if (mapped != 0) *static_cast<std::uint64_t*>(address) = 0;
    MPI_Allreduce(MPI_IN_PLACE, &mapped, 1, MPI_INT, MPI_MIN, machine);
    if (mapped != 0) {
      MPI_Aint bytes = 0;
      int unit = 0, count = 0;
      MPI_Win_shared_query(window_, 0, &bytes, &unit, static_cast<void*>(&counter_));
      MPI_Comm_size(machine, &count);
      neighbours_.resize(count);
      MPI_Allgather(&rank_, 1, MPI_INT, neighbours_.data(), 1, MPI_INT, machine);
    } else {
      window_ = MPI_WIN_NULL;
      neighbours_ = {rank_};
    }
    MPI_Comm_free(&machine);
  }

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
  std::vector<int> neighbours_;
  MPI_Win window_ = MPI_WIN_NULL;
  std::uint64_t own_counter_ = 0;
  std::uint64_t* counter_ = &own_counter_;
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
