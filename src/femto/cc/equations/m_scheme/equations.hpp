#pragma once

#include <string_view>

namespace femto::cc {

/// CCSD for any reference, after Stanton, Gauss, Watts and Bartlett, J. Chem. Phys. 94, 4334 (1991), with no
/// four-particle intermediate. Holes are i to n, and particles a to f. With t1 = 0 what remains is CCD.
///
/// `ring` is t2 grouped by particle-hole pairs. The terms that would need it in yet other groupings go
/// through that one: Fvv and Foo take their t2 v as traces of Wovvo, and Gvv and Goo act on t2 as parts of
/// Wovvo.
inline constexpr std::string_view ccsd_equations = R"(
tau[ijab]   = t2[ijab] + P(ab) t1[ia] t1[jb]
ring[ijab]  = t2[ijab]
Wovvo[mbej] = 1/2 ring[njfb] v[mnef]
Fov[me]     = f[me] + t1[nf] v[mnef]
Fvv[ae]     = f[ae] - 1/2 t1[ma] Fov[me] + t1[mf] v[mafe] - Wovvo[maej] delta[mj]
Foo[mi]     = f[mi] + 1/2 t1[ie] Fov[me] + t1[ne] v[mnie] + Wovvo[mbei] delta[be]
Gvv[be]     = Fvv[be] - 1/2 t1[mb] Fov[me]
Goo[mj]     = Foo[mj] + 1/2 t1[je] Fov[me]
Woooo[mnij] = v[mnij] + P(ij) t1[je] v[mnie] + 1/2 tau[ijef] v[mnef]
Wooov[mnje] = v[mnje] + t1[jf] v[mnfe]
Wovoo[mbij] = v[mbij] + 1/2 tau[ijef] v[mbef] + P(ij) t1[ie] v[mbej]
Wovvo[mbej] += v[mbej] + t1[jf] v[mbef] + t1[nb] Wooov[mnje]
              + 1/2 delta[mj] Gvv[be] - 1/2 Goo[mj] delta[be]
R1[ia]      = f[ia] + t1[ie] Fvv[ae] - t1[ma] Foo[mi] + ring[imae] Fov[me] - t1[nf] v[naif]
              - 1/2 t2[imef] v[maef] - 1/2 t2[mnae] v[nmei]
R2[ijab]    = v[ijab] + 1/2 tau[mnab] Woooo[mnij] + 1/2 tau[ijef] v[abef]
              + P(ij) P(ab) ring[imae] Wovvo[mbej]
              - P(ij) t1[ie] v[jeab] - P(ab) t1[ma] Wovoo[mbij]
Ecorr[]     = f[ia] t1[ia] + 1/4 tau[ijab] v[ijab]
)";

}  // namespace femto::cc
