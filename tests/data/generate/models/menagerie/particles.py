# One of each thing that the Standard Model lacks: a sextet, colour epsilons, Majorana fermions, spin 2, a contact
# interaction with the heavy boson that it stands for, and a scalar with vertices of up to five legs.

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
e = Particle(pdg_code=11, name='e-', antiname='e+', spin=2, color=1, mass=Param.ZERO, width=Param.ZERO, charge=-1,
    texname='e-', antitexname='e+')
ebar = e.anti()
six = Particle(pdg_code=9000006, name='six', antiname='six~', spin=1, color=6, mass=Param.MSix, width=Param.WSix, charge=4/3,
    texname='six', antitexname='six~')
sixbar = six.anti()
trip = Particle(pdg_code=9000003, name='trip', antiname='trip~', spin=1, color=3, mass=Param.MTrip, width=Param.WTrip, charge=-1/3,
    texname='trip', antitexname='trip~')
tripbar = trip.anti()
n1 = Particle(pdg_code=9000011, name='n1', antiname='n1', spin=2, color=1, mass=Param.MN1, width=Param.ZERO, charge=0,
    texname='n1', antitexname='n1')
n2 = Particle(pdg_code=9000012, name='n2', antiname='n2', spin=2, color=1, mass=Param.MN2, width=Param.ZERO, charge=0,
    texname='n2', antitexname='n2')
S = Particle(pdg_code=9000025, name='phi', antiname='phi', spin=1, color=1, mass=Param.MS, width=Param.WS, charge=0,
    texname='phi', antitexname='phi')
Y = Particle(pdg_code=39, name='y', antiname='y', spin=5, color=1, mass=Param.MY, width=Param.WY, charge=0,
    texname='y', antitexname='y')
V = Particle(pdg_code=32, name='v', antiname='v', spin=3, color=1, mass=Param.MV, width=Param.ZERO, charge=0,
    texname='v', antitexname='v')
