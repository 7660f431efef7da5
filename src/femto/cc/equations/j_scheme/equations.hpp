#pragma once

// The equations as `CoupledEquations` takes them: t2[abij] is <ab|T|ij>, and l2[ijab] is <ij|Lambda|ab>. The
// names H... are the elements of Hbar = exp(-T) H exp(T), as in Gauss and Stanton, J. Chem. Phys. 103, 3561
// (1995). None with three or four particles is stored whole, and the four-particle force is only ever
// multiplied from one side, since recoupling it would take more than all else.

#include <string_view>

namespace femto::cc {

/// The parts of Hbar that CCSD needs too.
inline constexpr std::string_view dressed_equations = R"(
tau[abij]   = t2[abij] + P(ab) t1[ai] t1[bj]
Hov[me]     = f[me] + v[mnef] t1[fn]
Hvv[ae]     = f[ae] - t1[am] Hov[me] + v[amef] t1[fm] - 1/2 t2[afmn] v[mnef]
Foo[mi]     = f[mi] + v[mnie] t1[en] + 1/2 v[mnef] t2[efin]
Hoo[mi]     = Foo[mi] + Hov[me] t1[ei]
Hoooo[mnij] = v[mnij] + P(ij) v[mnie] t1[ej] + 1/2 v[mnef] tau[efij]
Hooov[mnie] = v[mnie] + v[mnfe] t1[fi]
Xovoo[mbij] = v[mbij] + 1/2 v[mbef] tau[efij] + P(ij) v[mbej] t1[ei]
)";

/// The residuals of CCSD. Hvv and Hoo act on t2 as parts of the ring term, which saves recoupling it.
inline constexpr std::string_view coupled_ccsd_equations = R"(
Ring[mbej]  = v[mbej] + v[mbef] t1[fj] + t1[bn] Hooov[mnje] + 1/2 v[mnef] t2[fbnj]
              + 1/2 delta[mj] Hvv[be] - 1/2 Hoo[mj] delta[be]
R1[ai]      = f[ai] + Hvv[ae] t1[ei] - t1[am] Foo[mi] + t2[aeim] Hov[me] + v[nafi] t1[fn]
              + 1/2 v[amef] t2[efim] - 1/2 t2[aemn] v[mnie]
R2[abij]    = v[abij] + 1/2 tau[abmn] Hoooo[mnij] + 1/2 v[abef] tau[efij] + P(ij) P(ab) t2[aeim] Ring[mbej]
              + P(ij) v[abej] t1[ei] - P(ab) t1[am] Xovoo[mbij]
)";

/// The rest of Hbar. Hring is Hovvo with Hvv and Hoo in it, and Xvvvo is Hvvvo without its Hvvvv t1.
inline constexpr std::string_view hbar_equations = R"(
Xovvo[mbej] = v[mbej] + v[mnef] t2[fbnj]
Hovvo[mbej] = Xovvo[mbej] + v[mbef] t1[fj] + t1[bn] Hooov[mnje]
Hring[mbej] = Hovvo[mbej] + 1/2 delta[mj] Hvv[be] - 1/2 Hoo[mj] delta[be]
Hovoo[mbij] = Xovoo[mbij] - Hov[me] t2[beij] - t1[bn] Hoooo[mnij] + P(ij) Hooov[mnie] t2[bejn]
Xvvvo[abei] = v[abei] - t2[abmi] Hov[me] + 1/2 tau[abmn] v[mnei] - P(ab) v[mbef] t2[afmi]
              - P(ab) t1[am] Xovvo[mbei]
)";

/// The derivatives of the Lagrangian by t1 and t2. Ladder is l2 Hvvvv / 2.
inline constexpr std::string_view lambda_equations = R"(
Goo[im]      = 1/2 l2[inef] t2[efmn]
Gvv[ea]      = - 1/2 t2[efmn] l2[mnaf]
Yoo[in]      = l1[ie] t1[en]
Yvo[fn]      = Gvv[fe] t1[en]
Yooov[ijem]  = l2[ijef] t1[fm]
Yoooo[ijmn]  = 1/2 l2[ijef] tau[efmn]
Ladder[ijab] = 1/2 l2[ijef] v[efab] - Yooov[ijem] v[emab] + 1/2 Yoooo[ijmn] v[mnab]
L1[ia]       = Hov[ia] + l1[ie] Hvv[ea] - Hoo[im] l1[ma] + Hovvo[ieam] l1[me] + 1/2 l2[imef] Xvvvo[efam]
               + Ladder[imag] t1[gm] - 1/2 Hovoo[iemn] l2[mnae] - v[eifa] Gvv[fe] + v[nifa] Yvo[fn]
               - Hooov[mina] Goo[nm]
L2[ijab]     = v[ijab] + Ladder[ijab] + 1/2 Hoooo[ijmn] l2[mnab] + P(ij) P(ab) l2[imae] Hring[jebm]
               + P(ij) l1[ie] v[ejab] - P(ij) Yoo[in] v[njab] - P(ab) Hooov[ijmb] l1[ma]
               + P(ij) P(ab) l1[ia] Hov[jb] + P(ab) v[ijae] Gvv[eb] - P(ij) Goo[jm] v[imab]
)";

/// The one-body density, less the reference's. Its part `ov` is l1.
inline constexpr std::string_view density_equations = R"(
Xvv[ba] = 1/2 t2[bemn] l2[mnae]
d[ji]   = - l1[je] t1[ei] - 1/2 l2[jmef] t2[efim]
d[ba]   = Xvv[ba] + t1[bm] l1[ma]
d[ai]   = t1[ai] + t2[aeim] l1[me] + t1[am] d[mi] - Xvv[ae] t1[ei]
)";

/// S = [Hbar, R] for excited states, where the leg y carries R's spin and parity (Stanton and Bartlett, J.
/// Chem. Phys. 98, 7029 (1993)). Hvvvv acts on rho, and so supplies what Xvvvo lacks.
inline constexpr std::string_view excitation_equations = R"(
rho[abijy]   = r2[abijy] + P(ij) P(ab) r1[aiy] t1[bj]
Yov[ney]     = v[nmef] r1[fmy]
Zoo[niy]     = 1/2 v[nmef] r2[efimy]
Yvv[bey]     = v[bmef] r1[fmy] - t1[bn] Yov[ney] - 1/2 v[mnef] r2[bfmny]
Yoo[mjy]     = Zoo[mjy] + Hooov[mnje] r1[eny]
Yovoo[mbijy] = 1/2 v[mbef] rho[efijy]
Yoooo[mnijy] = 1/2 v[mnef] rho[efijy]
S1[aiy]      = Hvv[ae] r1[eiy] - Hoo[mi] r1[amy] + Hov[me] r2[aeimy] + Hovvo[maei] r1[emy]
               + 1/2 v[amef] r2[efimy] - t1[an] Zoo[niy] - 1/2 Hooov[mnie] r2[aemny]
S2[abijy]    = 1/2 v[abef] rho[efijy] - P(ab) t1[am] Yovoo[mbijy] + 1/2 tau[abmn] Yoooo[mnijy]
               + 1/2 Hoooo[mnij] r2[abmny] + P(ij) P(ab) Hring[mbej] r2[aeimy] + P(ij) Xvvvo[abej] r1[eiy]
               - P(ab) Hovoo[mbij] r1[amy] + P(ab) t2[aeij] Yvv[bey] - P(ij) t2[abim] Yoo[mjy]
)";

/// The same with a nucleon attached: an excitation from a hole x that nothing acts on.
inline constexpr std::string_view attachment_equations = R"(
rho[abxj]   = r2[abxj] + P(ab) r1[ax] t1[bj]
Zoo[nx]     = 1/2 v[nmef] r2[efxm]
Yovoo[mbxj] = 1/2 v[mbef] rho[efxj]
Yoooo[mnxj] = 1/2 v[mnef] rho[efxj]
S1[ax]      = Hvv[ae] r1[ex] + Hov[me] r2[aexm] + 1/2 v[amef] r2[efxm] - t1[an] Zoo[nx]
S2[abxj]    = 1/2 v[abef] rho[efxj] - P(ab) t1[am] Yovoo[mbxj] + 1/2 tau[abmn] Yoooo[mnxj]
              + P(ab) Hvv[be] r2[aexj] - Hoo[mj] r2[abxm] + P(ab) Hovvo[mbej] r2[aexm] + Xvvvo[abej] r1[ex]
              + t2[abjm] Zoo[mx]
)";

/// With a nucleon removed: an excitation into a particle x that nothing acts on.
inline constexpr std::string_view removal_equations = R"(
Yvv[xe]  = - 1/2 v[mnef] r2[xfmn]
S1[xi]   = - Hoo[mi] r1[xm] + Hov[me] r2[xeim] - 1/2 Hooov[mnie] r2[xemn]
S2[xbij] = Hvv[be] r2[xeij] - P(ij) Hoo[mj] r2[xbim] + 1/2 Hoooo[mnij] r2[xbmn] + P(ij) Hovvo[mbej] r2[xeim]
           - Hovoo[mbij] r1[xm] - t2[beij] Yvv[xe]
)";

}  // namespace femto::cc
