from object_library import Coupling

GGG = Coupling(name='GGG', value='-G', order={'QCD': 1})
QQG = Coupling(name='QQG', value='complex(0,1)*G', order={'QCD': 1})
GGGG = Coupling(name='GGGG', value='complex(0,1)*G**2', order={'QCD': 2})
QQZ = Coupling(name='QQZ', value='complex(0,1)*gq', order={'NP': 1})
LLZ = Coupling(name='LLZ', value='complex(0,1)*gL', order={'NP': 1})
RRZ = Coupling(name='RRZ', value='complex(0,1)*gR', order={'NP': 1})
XXZ = Coupling(name='XXZ', value='complex(0,1)*gx', order={'NP': 1})
