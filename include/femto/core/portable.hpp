#pragma once

// Marks a function that kernels may call. A GPU back end's build defines it.
#ifndef FEMTO_DEVICE
#define FEMTO_DEVICE
#endif

// For the small functions of inner loops, whose vector arguments must stay in registers.
#if defined(NDEBUG)
#define FEMTO_INLINE FEMTO_DEVICE inline __attribute__((always_inline))
#else
#define FEMTO_INLINE FEMTO_DEVICE inline
#endif
