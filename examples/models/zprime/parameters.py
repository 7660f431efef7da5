from object_library import Parameter

ZERO = Parameter(name='ZERO', nature='internal', type='real', value='0.0', texname='0')
gq = Parameter(name='gq', nature='external', type='real', value=0.25, texname='gq', lhablock='ZPRIME', lhacode=[1])
gL = Parameter(name='gL', nature='external', type='real', value=0.1, texname='gL', lhablock='ZPRIME', lhacode=[2])
gR = Parameter(name='gR', nature='external', type='real', value=0.1, texname='gR', lhablock='ZPRIME', lhacode=[3])
gx = Parameter(name='gx', nature='external', type='real', value=1.0, texname='gx', lhablock='ZPRIME', lhacode=[4])
MZp = Parameter(name='MZp', nature='external', type='real', value=1000.0, texname='MZp', lhablock='MASS', lhacode=[32])
MX = Parameter(name='MX', nature='external', type='real', value=100.0, texname='MX', lhablock='MASS', lhacode=[52])
WZp = Parameter(name='WZp', nature='external', type='real', value=52.1, texname='WZp', lhablock='DECAY', lhacode=[32])
aS = Parameter(name='aS', nature='external', type='real', value=0.118, texname='aS', lhablock='SMINPUTS', lhacode=[3])
G = Parameter(name='G', nature='internal', type='real', value='2*cmath.sqrt(cmath.pi*aS)', texname='G')
