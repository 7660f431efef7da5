#include "cli/mpi_job.hpp"

#include <cstdlib>
#include <string_view>

#include "cli/signals.hpp"

namespace femto::cli {
namespace {

// Open MPI spends 0.2 s or more looking for fast networks, which a job on one machine has no use for.
void prefer_shared_memory() {
  const char* const all = std::getenv("OMPI_COMM_WORLD_SIZE");
  const char* const here = std::getenv("OMPI_COMM_WORLD_LOCAL_SIZE");
  if (all == nullptr || here == nullptr || std::string_view(all) != here) return;
  for (const char* users_choice : {"OMPI_MCA_pml", "OMPI_MCA_btl", "OMPI_MCA_mtl"}) {
    if (std::getenv(users_choice) != nullptr) return;
  }
  setenv("OMPI_MCA_pml", "ob1", 1);
  setenv("OMPI_MCA_btl", "self,vader,tcp", 1);
}

}  // namespace

Ranks join_mpi_job() {
  prefer_shared_memory();
  return Ranks::join(stop_if_interrupted);
}

}  // namespace femto::cli
