# QCD with five massless quarks, and a heavy vector boson that couples to them, to muons and to a dark fermion.

from object_library import Particle
import parameters as Param

g = Particle(pdg_code=21, name='g', antiname='g', spin=3, color=8, mass=Param.ZERO, width=Param.ZERO, charge=0,
    texname='g', antitexname='g')
d = Particle(pdg_code=1, name='d', antiname='d~', spin=2, color=3, mass=Param.ZERO, width=Param.ZERO, charge=-1/3,
    texname='d', antitexname='d~')
dbar = d.anti()
u = Particle(pdg_code=2, name='u', antiname='u~', spin=2, color=3, mass=Param.ZERO, width=Param.ZERO, charge=2/3,
    texname='u', antitexname='u~')
ubar = u.anti()
s = Particle(pdg_code=3, name='s', antiname='s~', spin=2, color=3, mass=Param.ZERO, width=Param.ZERO, charge=-1/3,
    texname='s', antitexname='s~')
sbar = s.anti()
c = Particle(pdg_code=4, name='c', antiname='c~', spin=2, color=3, mass=Param.ZERO, width=Param.ZERO, charge=2/3,
    texname='c', antitexname='c~')
cbar = c.anti()
b = Particle(pdg_code=5, name='b', antiname='b~', spin=2, color=3, mass=Param.ZERO, width=Param.ZERO, charge=-1/3,
    texname='b', antitexname='b~')
bbar = b.anti()
mu = Particle(pdg_code=13, name='mu-', antiname='mu+', spin=2, color=1, mass=Param.ZERO, width=Param.ZERO, charge=-1,
    texname='mu-', antitexname='mu+')
mubar = mu.anti()
zp = Particle(pdg_code=32, name='zp', antiname='zp', spin=3, color=1, mass=Param.MZp, width=Param.WZp, charge=0,
    texname='zp', antitexname='zp')
x = Particle(pdg_code=52, name='x', antiname='x~', spin=2, color=1, mass=Param.MX, width=Param.ZERO, charge=0,
    texname='x', antitexname='x~')
xbar = x.anti()
