// HDF5 and the thirty libraries that it needs take milliseconds to load, so femto loads them on first use,
// through this module. It has no code. Its link to HDF5 tells the loader and packaging tools which one to
// take.
