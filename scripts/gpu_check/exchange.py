"""Passes a device's arrays between femto and whichever of CuPy, PyTorch and JAX this Python has."""

import importlib.util
import sys


def main(device: str) -> str:
    try:
        import numpy as np

        import femto
    except ImportError as error:
        return f"cannot import the package: {error}"
    amplitude = femto.Amplitude("g g > t t~ g")
    momenta = amplitude.random_momenta(1000)
    there, libraries = femto.to_device(momenta, device), ["femto"]
    if device.startswith(("cuda", "hip")):
        libraries += [name for name in ("cupy", "torch", "jax") if importlib.util.find_spec(name)]
    for name in libraries:
        if name == "jax":
            importlib.import_module(name).config.update("jax_enable_x64", True)
        take = importlib.import_module("jax.numpy" if name == "jax" else name).from_dlpack
        theirs = take(there)
        assert femto.from_dlpack(theirs).address == there.address, f"{name} made a copy"
        squared = take(amplitude(theirs if name == "femto" else theirs * 1.0))
        np.testing.assert_allclose(femto.from_dlpack(squared).to_numpy(), amplitude(momenta), rtol=1e-10)
    return f"no copy with {', '.join(libraries)}"


if __name__ == "__main__":
    print(main(sys.argv[1]))
