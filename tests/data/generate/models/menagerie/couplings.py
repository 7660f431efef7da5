from object_library import Coupling

GGG = Coupling(name='GGG', value='-G', order={'QCD': 1})
QQG = Coupling(name='QQG', value='complex(0,1)*G', order={'QCD': 1})
GGGG = Coupling(name='GGGG', value='complex(0,1)*G**2', order={'QCD': 2})
YUK = Coupling(name='YUK', value='complex(0,1)*y', order={'NP': 1})
YUKN = Coupling(name='YUKN', value='complex(0,1)*yN', order={'NP': 1})
CONTACT = Coupling(name='CONTACT', value='-complex(0,1)*cc/Lam**2', order={'NP': 2})
GV = Coupling(name='GV', value='complex(0,1)*gv', order={'NP': 1})
GRAV = Coupling(name='GRAV', value='-complex(0,1)/Lam', order={'NP': 1})
SGG = Coupling(name='SGG', value='-complex(0,1)*cG*aS/Lam', order={'NP': 1})
SGGG = Coupling(name='SGGG', value='-cG*aS*G/Lam', order={'NP': 1, 'QCD': 1})
SGGGG = Coupling(name='SGGGG', value='complex(0,1)*cG*aS*G**2/Lam', order={'NP': 1, 'QCD': 2})
MQQG = Coupling(name='MQQG', value='-complex(0,1)*G', order={'QCD': 1})
