from object_library import Vertex
import couplings as C
import lorentz as L
import particles as P

V_1 = Vertex(name='V_1', particles=[P.g, P.g, P.g], color=['f(1,2,3)'],
    lorentz=[L.VVV], couplings={(0, 0): C.GGG})
V_2 = Vertex(name='V_2', particles=[P.g, P.g, P.g, P.g], color=['f(-1,1,2)*f(3,4,-1)', 'f(-1,1,3)*f(2,4,-1)', 'f(-1,1,4)*f(2,3,-1)'],
    lorentz=[L.VVVV1, L.VVVV2, L.VVVV3], couplings={(0, 0): C.GGGG, (1, 1): C.GGGG, (2, 2): C.GGGG})
V_3 = Vertex(name='V_3', particles=[P.dbar, P.d, P.g], color=['T(3,2,1)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQG})
V_4 = Vertex(name='V_4', particles=[P.ubar, P.u, P.g], color=['T(3,2,1)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQG})
V_5 = Vertex(name='V_5', particles=[P.sbar, P.s, P.g], color=['T(3,2,1)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQG})
V_6 = Vertex(name='V_6', particles=[P.ubar, P.ubar, P.six], color=['K6(3,1,2)'],
    lorentz=[L.FFSR], couplings={(0, 0): C.YUK})
V_7 = Vertex(name='V_7', particles=[P.u, P.u, P.sixbar], color=['K6Bar(3,1,2)'],
    lorentz=[L.FFSL], couplings={(0, 0): C.YUK})
V_8 = Vertex(name='V_8', particles=[P.g, P.sixbar, P.six], color=['T6(1,3,2)'],
    lorentz=[L.VSS], couplings={(0, 0): C.MQQG})
V_9 = Vertex(name='V_9', particles=[P.g, P.g, P.sixbar, P.six], color=['T6(1,-1,3)*T6(2,4,-1)', 'T6(1,4,-1)*T6(2,-1,3)'],
    lorentz=[L.VVSS], couplings={(0, 0): C.GGGG, (1, 0): C.GGGG})
V_10 = Vertex(name='V_10', particles=[P.ubar, P.dbar, P.tripbar], color=['EpsilonBar(1,2,3)'],
    lorentz=[L.FFSR], couplings={(0, 0): C.YUK})
V_11 = Vertex(name='V_11', particles=[P.u, P.d, P.trip], color=['Epsilon(1,2,3)'],
    lorentz=[L.FFSL], couplings={(0, 0): C.YUK})
V_12 = Vertex(name='V_12', particles=[P.g, P.tripbar, P.trip], color=['T(1,3,2)'],
    lorentz=[L.VSS], couplings={(0, 0): C.MQQG})
V_13 = Vertex(name='V_13', particles=[P.g, P.g, P.tripbar, P.trip], color=['T(1,-1,3)*T(2,4,-1)', 'T(1,4,-1)*T(2,-1,3)'],
    lorentz=[L.VVSS], couplings={(0, 0): C.GGGG, (1, 0): C.GGGG})
V_14 = Vertex(name='V_14', particles=[P.n1, P.n1, P.S], color=['1'],
    lorentz=[L.FFS], couplings={(0, 0): C.YUKN})
V_15 = Vertex(name='V_15', particles=[P.n1, P.n2, P.S], color=['1'],
    lorentz=[L.FFS], couplings={(0, 0): C.YUKN})
V_16 = Vertex(name='V_16', particles=[P.ebar, P.e, P.ubar, P.u], color=['Identity(3,4)'],
    lorentz=[L.FFFF], couplings={(0, 0): C.CONTACT})
V_17 = Vertex(name='V_17', particles=[P.ebar, P.e, P.V], color=['1'],
    lorentz=[L.FFVL], couplings={(0, 0): C.GV})
V_18 = Vertex(name='V_18', particles=[P.ubar, P.u, P.V], color=['Identity(1,2)'],
    lorentz=[L.FFVL], couplings={(0, 0): C.GV})
V_19 = Vertex(name='V_19', particles=[P.ebar, P.e, P.Y], color=['1'],
    lorentz=[L.FFT], couplings={(0, 0): C.GRAV})
V_20 = Vertex(name='V_20', particles=[P.ubar, P.u, P.Y], color=['Identity(1,2)'],
    lorentz=[L.FFT], couplings={(0, 0): C.GRAV})
V_21 = Vertex(name='V_21', particles=[P.g, P.g, P.S], color=['Identity(1,2)'],
    lorentz=[L.VVS], couplings={(0, 0): C.SGG})
V_22 = Vertex(name='V_22', particles=[P.g, P.g, P.g, P.S], color=['f(1,2,3)'],
    lorentz=[L.VVVS], couplings={(0, 0): C.SGGG})
V_23 = Vertex(name='V_23', particles=[P.g, P.g, P.g, P.g, P.S], color=['f(-1,1,2)*f(3,4,-1)', 'f(-1,1,3)*f(2,4,-1)', 'f(-1,1,4)*f(2,3,-1)'],
    lorentz=[L.VVVV1S, L.VVVV2S, L.VVVV3S], couplings={(0, 0): C.SGGGG, (1, 1): C.SGGGG, (2, 2): C.SGGGG})
