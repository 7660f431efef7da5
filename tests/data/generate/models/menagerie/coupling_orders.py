from object_library import CouplingOrder

QCD = CouplingOrder(name='QCD', expansion_order=99, hierarchy=1)
NP = CouplingOrder(name='NP', expansion_order=99, hierarchy=2)
