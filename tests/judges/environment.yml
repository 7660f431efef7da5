# Programs that judge femto's results, what the Python package is built and tested with, and the Python linters.
# scripts/test installs them into .env/judges.
name: femto-judges
channels: [conda-forge, nodefaults]
dependencies:
  - python 3.11.*
  - h5py
  - hepmc3
  - lhapdf
  - matplotlib-base
  - mypy
  - numpy
  - pandas
  - pip
  - pytest
  - pythia8
  - ruff
  - scikit-learn
  - uproot
  - pip: [nanobind<4, opt-einsum, pyarrow, pylhe, scikit-build-core] # from where pip takes them for a user
