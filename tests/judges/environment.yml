# Programs that judge femto's results, and the Python linters. scripts/test installs them into .env/judges.
name: femto-judges
channels: [conda-forge, nodefaults]
dependencies:
  - python 3.11.*
  - h5py
  - hepmc3
  - lhapdf
  - mypy
  - numpy
  - pip
  - pytest
  - pythia8
  - ruff
  - pip: [pylhe]
