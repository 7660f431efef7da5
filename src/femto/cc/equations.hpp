#pragma once

#include <string_view>

namespace femto::cc {

/// CCSD for any reference, after Stanton, Gauss, Watts and Bartlett, J. Chem. Phys. 94, 4334 (1991), with no
/// four-particle intermediate. Holes are i to n, and particles a to f. The three-factor terms are in Wooov
/// and Wovoo. With t1 = 0 what remains is CCD.
inline constexpr std::string_view ccsd_equations = R"(
tt[ijab]    = P(ab) t1[ia] t1[jb]
tau[ijab]   = t2[ijab] + tt[ijab]
tauh[ijab]  = t2[ijab] + 1/2 tt[ijab]
Fov[me]     = f[me] + t1[nf] v[mnef]
Fvv[ae]     = f[ae] - 1/2 f[me] t1[ma] + t1[mf] v[mafe] - 1/2 tauh[mnaf] v[mnef]
Foo[mi]     = f[mi] + 1/2 f[me] t1[ie] + t1[ne] v[mnie] + 1/2 tauh[inef] v[mnef]
Gvv[be]     = Fvv[be] - 1/2 t1[mb] Fov[me]
Goo[mj]     = Foo[mj] + 1/2 t1[je] Fov[me]
Woooo[mnij] = v[mnij] + P(ij) t1[je] v[mnie] + 1/2 tau[ijef] v[mnef]
Wooov[mnje] = v[mnje] + t1[jf] v[mnfe]
Wovoo[mbij] = v[mbij] + 1/2 tau[ijef] v[mbef] + P(ij) t1[ie] v[mbej]
Wovvo[mbej] = v[mbej] + t1[jf] v[mbef] + t1[nb] Wooov[mnje] - 1/2 t2[jnfb] v[mnef]
R1[ia]      = f[ia] + t1[ie] Fvv[ae] - t1[ma] Foo[mi] + t2[imae] Fov[me] - t1[nf] v[naif]
              - 1/2 t2[imef] v[maef] - 1/2 t2[mnae] v[nmei]
R2[ijab]    = v[ijab] + P(ab) t2[ijae] Gvv[be] - P(ij) t2[imab] Goo[mj]
              + 1/2 tau[mnab] Woooo[mnij] + 1/2 tau[ijef] v[abef]
              + P(ij) P(ab) t2[imae] Wovvo[mbej]
              - P(ij) t1[ie] v[jeab] - P(ab) t1[ma] Wovoo[mbij]
Ecorr[]     = f[ia] t1[ia] + 1/4 tau[ijab] v[ijab]
)";

}  // namespace femto::cc
