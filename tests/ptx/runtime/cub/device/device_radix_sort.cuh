#pragma once

#include "ptx/runtime/cub_algorithms.hpp"
