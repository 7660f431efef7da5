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
V_6 = Vertex(name='V_6', particles=[P.cbar, P.c, P.g], color=['T(3,2,1)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQG})
V_7 = Vertex(name='V_7', particles=[P.bbar, P.b, P.g], color=['T(3,2,1)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQG})
V_8 = Vertex(name='V_8', particles=[P.dbar, P.d, P.zp], color=['Identity(1,2)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQZ})
V_9 = Vertex(name='V_9', particles=[P.ubar, P.u, P.zp], color=['Identity(1,2)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQZ})
V_10 = Vertex(name='V_10', particles=[P.sbar, P.s, P.zp], color=['Identity(1,2)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQZ})
V_11 = Vertex(name='V_11', particles=[P.cbar, P.c, P.zp], color=['Identity(1,2)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQZ})
V_12 = Vertex(name='V_12', particles=[P.bbar, P.b, P.zp], color=['Identity(1,2)'],
    lorentz=[L.FFV], couplings={(0, 0): C.QQZ})
V_13 = Vertex(name='V_13', particles=[P.mubar, P.mu, P.zp], color=['1'],
    lorentz=[L.FFVL, L.FFVR], couplings={(0, 0): C.LLZ, (0, 1): C.RRZ})
V_14 = Vertex(name='V_14', particles=[P.xbar, P.x, P.zp], color=['1'],
    lorentz=[L.FFV], couplings={(0, 0): C.XXZ})
