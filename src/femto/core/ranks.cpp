#include "femto/core/ranks.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <exception>
#include <optional>

#include <sched.h>
#include <unistd.h>

#include "femto/core/error.hpp"
#include "femto/core/mpi/plugin.hpp"
#include "femto/core/plugin_file.hpp"
#include "femto/core/shared_counter.hpp"
#include "femto/core/text.hpp"

namespace femto {
namespace {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::string affinity_mask() {
  cpu_set_t cores{};
  sched_getaffinity(0, sizeof cores, &cores);
  return {reinterpret_cast<const char*>(&cores), sizeof cores};
}

}  // namespace

struct Ranks::Connection {
  std::unique_ptr<MpiWorld> world;
  std::function<void()> while_waiting;
  // The ranks that take tasks from one share, and how many they have taken and been dealt.
  std::vector<int> neighbours;
  std::shared_ptr<std::uint64_t> taken;
  std::uint64_t dealt = 0;

  // A rank that cannot reach its machine's counter has a share to itself, which only costs some balance.
  void find_neighbours(const Ranks& ranks, int first_on_machine) {
    std::optional<SharedCounterFile> file;
    if (ranks.rank() == first_on_machine) file.emplace();
    const std::string name = ranks.all_gather(file ? file->name() : "")[first_on_machine];
    taken = map_shared_counter(name);
    const std::string own = taken ? std::to_string(first_on_machine) + name : std::to_string(ranks.rank());
    if (!taken) taken = std::make_shared<std::uint64_t>();
    const std::vector<std::string> counters = ranks.all_gather(own);
    for (int rank = 0; rank < ranks.size(); ++rank) {
      if (counters[rank] == own) neighbours.push_back(rank);
    }
  }

  ~Connection() {
    if (world && std::uncaught_exceptions() == 0) world->leave();
  }
};

bool Ranks::launched() {
  // Open MPI says the first; MPICH, Intel MPI and Slurm's PMI-2 the second; Slurm's PMIx only the rank.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    if (const char* size = std::getenv(name)) return parse_integer(size).value_or(1) > 1;
  }
  const char* tasks = std::getenv("SLURM_STEP_NUM_TASKS");
  return std::getenv("PMIX_RANK") != nullptr && tasks != nullptr && parse_integer(tasks).value_or(1) > 1;
}

Ranks Ranks::join(std::function<void()> while_waiting) {
  const auto* plugin = static_cast<const MpiPlugin*>(open_plugin("mpi"));
  if (plugin == nullptr)
    throw InputError("this femto was built without MPI; install it (Debian: libopenmpi-dev) and build again");
  Ranks ranks;
  ranks.connection_ = std::make_shared<Connection>();
  ranks.connection_->world.reset(plugin->join());
  ranks.connection_->while_waiting = std::move(while_waiting);
  ranks.rank_ = ranks.connection_->world->rank();
  ranks.size_ = ranks.connection_->world->size();

  const std::string host = host_name(), cores = host + affinity_mask();
  const std::vector<std::string> hosts = ranks.all_gather(host);
  ranks.local_rank_ = static_cast<int>(std::count(hosts.begin(), hosts.begin() + ranks.rank_, host));
  ranks.local_size_ = static_cast<int>(std::ranges::count(hosts, host));
  ranks.core_sharers_ = static_cast<int>(std::ranges::count(ranks.all_gather(cores), cores));
  ranks.connection_->find_neighbours(ranks, static_cast<int>(std::ranges::find(hosts, host) - hosts.begin()));
  return ranks;
}

std::vector<std::string> Ranks::exchange(std::span<const std::string_view> messages) const {
  if (std::ssize(messages) != size_) throw Error("an exchange needs one message for each rank");
  if (!connection_) return {std::string(messages[0])};
  return connection_->world->exchange(messages, connection_->while_waiting);
}

std::vector<std::string> Ranks::all_gather(std::string_view message) const {
  return exchange(std::vector(size_, message));
}

TaskShare Ranks::deal(std::size_t count) const {
  if (!connection_) throw Error("only the ranks of an MPI job deal tasks");
  const TaskShare share(count, size_, {connection_->neighbours, connection_->taken.get()},
                        connection_->dealt);
  connection_->dealt += share.size();
  return share;
}

}  // namespace femto
