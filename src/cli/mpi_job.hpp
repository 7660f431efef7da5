#pragma once

#include "femto/core/ranks.hpp"

namespace femto::cli {

/// Joins the job that launched this process. It may change the environment, so call it before any thread
/// starts.
Ranks join_mpi_job();

}  // namespace femto::cli
