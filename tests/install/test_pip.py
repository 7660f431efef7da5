"""`pip install .`, with the build's own settings so that ccache has every object already.

scripts/check-install tries the ways that need a network or a whole new build.
"""

import shutil
import sys

import pytest

pytest.importorskip("scikit_build_core")

USE = """
import femto, sys
assert femto.__file__.startswith(sys.argv[1])
femto.generate("p p > t t~", events=20, accuracy=0.05).particles.write("particles.h5")
print(femto.einsum("i,i", [1.0, 2], [3, 4]), len(femto.read_table("particles.h5")))
"""


@pytest.mark.skipif(not shutil.which("ccache"), reason="needs ccache")
def test_pip_install(build, run, check_installation, root, tmp_path):
    target, scratch = tmp_path / "site", root / f"{build.folder.name}-pip"
    settings = [f"build-dir={scratch}", f"cmake.define.FEMTO_WERROR={build.setting('FEMTO_WERROR')}"]
    options = [f"--config-settings={setting}" for setting in settings]  # Debian's pip has no -C
    options += ["--no-build-isolation", "--no-deps", "--no-index", "--ignore-installed", "--prefix", target]
    try:
        run(sys.executable, "-m", "pip", "install", *options, root, FEMTO_BACKENDS="best-cpu")
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    [packages] = target.glob("lib/*/site-packages")
    check_installation(target / "bin/femto", packages, PYTHONPATH=packages)
    assert run(sys.executable, "-c", USE, target, cwd=tmp_path, PYTHONPATH=packages) == "11.0 80\n"
    run(target / "bin/femto-plot", "empty/tt.lhe", "--dpi=30", cwd=tmp_path, PYTHONPATH=packages)
    for name in ("femto/py.typed", "femto/_core.pyi", "femto/lib/cmake/femto/femtoConfig.cmake"):
        assert (packages / name).exists()
    assert (tmp_path / "tt.png").exists()
