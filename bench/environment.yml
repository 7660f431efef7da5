# The peers that Python runs. scripts/bench installs them into .env/peers.
name: femto-peers
channels: [conda-forge, nodefaults]
dependencies:
  - python 3.11.*
  - pip
  - pip: [numpy, pyscf, pytblis]
