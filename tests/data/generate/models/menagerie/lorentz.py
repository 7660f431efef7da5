from object_library import Lorentz

FFV = Lorentz(name='FFV', spins=[2, 2, 3], structure='Gamma(3,2,1)')
VVV = Lorentz(name='VVV', spins=[3, 3, 3],
    structure='Metric(1,2)*(P(3,1) - P(3,2)) + Metric(2,3)*(P(1,2) - P(1,3)) + Metric(1,3)*(P(2,3) - P(2,1))')
VVVV1 = Lorentz(name='VVVV1', spins=[3, 3, 3, 3], structure='Metric(1,4)*Metric(2,3) - Metric(1,3)*Metric(2,4)')
VVVV2 = Lorentz(name='VVVV2', spins=[3, 3, 3, 3], structure='Metric(1,4)*Metric(2,3) - Metric(1,2)*Metric(3,4)')
VVVV3 = Lorentz(name='VVVV3', spins=[3, 3, 3, 3], structure='Metric(1,3)*Metric(2,4) - Metric(1,2)*Metric(3,4)')
FFVL = Lorentz(name='FFVL', spins=[2, 2, 3], structure='Gamma(3,2,-1)*ProjM(-1,1)')
FFS = Lorentz(name='FFS', spins=[2, 2, 1], structure='Identity(2,1)')
FFSL = Lorentz(name='FFSL', spins=[2, 2, 1], structure='ProjM(2,1)')
FFSR = Lorentz(name='FFSR', spins=[2, 2, 1], structure='ProjP(2,1)')
VSS = Lorentz(name='VSS', spins=[3, 1, 1], structure='P(1,2) - P(1,3)')
VVSS = Lorentz(name='VVSS', spins=[3, 3, 1, 1], structure='Metric(1,2)')
FFFF = Lorentz(name='FFFF', spins=[2, 2, 2, 2], structure='Gamma(-1,2,-2)*ProjM(-2,1)*Gamma(-1,4,-3)*ProjM(-3,3)')
FFT = Lorentz(name='FFT', spins=[2, 2, 5],
    structure='(Gamma(1003,2,1)*(P(2003,2) - P(2003,1)) + Gamma(2003,2,1)*(P(1003,2) - P(1003,1)))/4')
VVS = Lorentz(name='VVS', spins=[3, 3, 1], structure='P(1,2)*P(2,1) - P(-1,1)*P(-1,2)*Metric(1,2)')
VVVS = Lorentz(name='VVVS', spins=[3, 3, 3, 1],
    structure='Metric(1,2)*(P(3,1) - P(3,2)) + Metric(2,3)*(P(1,2) - P(1,3)) + Metric(1,3)*(P(2,3) - P(2,1))')
VVVV1S = Lorentz(name='VVVV1S', spins=[3, 3, 3, 3, 1], structure='Metric(1,4)*Metric(2,3) - Metric(1,3)*Metric(2,4)')
VVVV2S = Lorentz(name='VVVV2S', spins=[3, 3, 3, 3, 1], structure='Metric(1,4)*Metric(2,3) - Metric(1,2)*Metric(3,4)')
VVVV3S = Lorentz(name='VVVV3S', spins=[3, 3, 3, 3, 1], structure='Metric(1,3)*Metric(2,4) - Metric(1,2)*Metric(3,4)')
