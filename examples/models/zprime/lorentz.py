from object_library import Lorentz

FFV = Lorentz(name='FFV', spins=[2, 2, 3], structure='Gamma(3,2,1)')
VVV = Lorentz(name='VVV', spins=[3, 3, 3],
    structure='Metric(1,2)*(P(3,1) - P(3,2)) + Metric(2,3)*(P(1,2) - P(1,3)) + Metric(1,3)*(P(2,3) - P(2,1))')
VVVV1 = Lorentz(name='VVVV1', spins=[3, 3, 3, 3], structure='Metric(1,4)*Metric(2,3) - Metric(1,3)*Metric(2,4)')
VVVV2 = Lorentz(name='VVVV2', spins=[3, 3, 3, 3], structure='Metric(1,4)*Metric(2,3) - Metric(1,2)*Metric(3,4)')
VVVV3 = Lorentz(name='VVVV3', spins=[3, 3, 3, 3], structure='Metric(1,3)*Metric(2,4) - Metric(1,2)*Metric(3,4)')
FFVL = Lorentz(name='FFVL', spins=[2, 2, 3], structure='Gamma(3,2,-1)*ProjM(-1,1)')
FFVR = Lorentz(name='FFVR', spins=[2, 2, 3], structure='Gamma(3,2,-1)*ProjP(-1,1)')
