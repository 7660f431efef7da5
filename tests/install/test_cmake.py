"""An installation, after it has been moved, serves programs in C++, C and Fortran."""

import math
import re
import shutil
import subprocess

import pytest

needs_fortran = pytest.mark.skipif(not shutil.which("gfortran"), reason="needs gfortran")


@pytest.fixture(scope="module")
def prefix(build, run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", build.folder, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture
def example(prefix, run, tmp_path):
    def build_and_run(name):
        source = prefix / "share/doc/femto/examples" / name
        strict = "-Wall -Wextra -Werror"
        flags = {"CFLAGS": f"{strict} -std=c99 -pedantic", "FFLAGS": f"{strict} -std=f2018", "FC": "gfortran"}
        run("cmake", "-S", source, "-B", tmp_path, "-GNinja", f"-DCMAKE_PREFIX_PATH={prefix}", **flags)
        run("cmake", "--build", tmp_path)
        return run(tmp_path / "example")

    return build_and_run


def assert_top_pairs(output):
    """Ellis, Stirling and Webber, QCD and Collider Physics, table 10.2, at the examples' point."""
    rho = (172.5 / 500) ** 2
    t1 = (1 - 0.8 * math.sqrt(1 - rho)) / 2
    t2 = 1 - t1
    expected = (1 / (6 * t1 * t2) - 3 / 8) * (t1**2 + t2**2 + rho - rho**2 / (4 * t1 * t2))
    value = float(re.search(r"\|M\|\^2 = (\S+)", output)[1])
    assert value == pytest.approx((4 * math.pi * 0.118) ** 2 * expected, abs=1e-9)


def test_the_command(prefix, check_installation):
    check_installation(prefix / "bin/femto", prefix)


def test_cxx_example(example):
    cross_section, forward = re.match(r"(\S+) pb; (\d+) of 1000", example("cmake")).groups()
    assert float(cross_section) == pytest.approx(0.1039, rel=0.01)
    assert 650 < int(forward) < 800  # the asymmetry at 1 TeV is about 0.47


def test_c_example(example):
    output = example("c")
    assert "a a^T = 14 32 / 32 77" in output
    assert_top_pairs(output)


@needs_fortran
def test_fortran_example(example):
    output = example("fortran")
    assert "r(1,2,3,4) = 10.0" in output
    assert "after ten steps 91.0" in output and "the last block holds 4.0" in output
    assert_top_pairs(output)


@needs_fortran
def test_fortran_module_through_pkg_config(prefix, root, run, tmp_path):
    folder = next(prefix.rglob("pkgconfig"))
    flags = run("pkg-config", "--libs", "femto", PKG_CONFIG_PATH=folder).split()
    headers = run("pkg-config", "--variable=includedir", "femto", PKG_CONFIG_PATH=folder).strip()
    run("gfortran", "-O2", "-fcheck=all", "-c", f"{headers}/femto/femto.f90", cwd=tmp_path)
    for name in ("checks", "tensors"):
        source = root / f"tests/install/{name}.f90"
        run("gfortran", "-O2", "-fcheck=all", source, "femto.o", *flags, "-o", name, cwd=tmp_path)
    assert run(tmp_path / "tensors", "cpu").split()[-1] == "checked"
    done = subprocess.run(tmp_path / "checks", capture_output=True, text=True)
    assert done.stdout.split() == ["checked"], done.stderr
    assert done.returncode == 1
    assert "femto: error: " in done.stderr and "'tt'" in done.stderr


def test_debian_package(build, run, check_installation, tmp_path):
    if not shutil.which("dpkg-shlibdeps") or not build.setting("HDF5_LIBRARY").startswith("/usr/lib/"):
        pytest.skip("needs a build with Debian's libraries")
    config = build.folder / "CPackConfig.cmake"
    run("cpack", "--config", config, "-D", "CPACK_COMPONENTS_ALL=main", "-B", tmp_path)
    [package] = tmp_path.glob("femto_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert "libtbb" in depends and "libhdf5" in depends and "mpi" not in depends
    run("dpkg-deb", "--extract", package, tmp_path / "root")
    check_installation(tmp_path / "root/usr/bin/femto", tmp_path / "root")


def test_every_missing_package_is_named(root, tmp_path):
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("TBB", "hwy")]
    done = subprocess.run(["cmake", root, "-GNinja", *hidden], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode != 0
    assert "without hwy 1.0.3, TBB" in done.stderr
    assert re.search(r"apt-get install -y .*libhwy-dev.*libtbb-dev", done.stderr)
    assert re.search(r"conda install .*'cmake >=3.25'.*libhwy.*zstd\n", done.stderr)


def test_configuring_again_forgets_another_machines_cpu(root, run, tmp_path):
    def chosen():
        output = run("cmake", root, "-GNinja", "-DFEMTO_BACKENDS=best-cpu", "-DFEMTO_TESTS=OFF", cwd=tmp_path)
        return re.search(r"femto back ends: (.*)", output)[1]

    here = chosen()
    cache = tmp_path / "CMakeCache.txt"
    answer = r"(?m)^(FEMTO_HOST_HAS_avx\d+:INTERNAL=)(1?)$"
    cache.write_text(re.sub(answer, lambda old: old[1] + ("" if old[2] else "1"), cache.read_text()))
    assert chosen() == here


def test_the_scripts_notice_a_moved_checkout(root, tmp_path):
    first = tmp_path / "first"
    shutil.copytree(root / "scripts", first / "scripts")
    (first / "CMakeLists.txt").write_text("cmake_minimum_required(VERSION 3.25)\nproject(femto NONE)\n")

    def is_configured(folder):
        check = ["bash", "-c", "source scripts/setup.sh && is_configured_here"]
        return subprocess.run(check, cwd=folder).returncode == 0

    assert not is_configured(first)
    subprocess.run(["cmake", "-GNinja", "-B", "build"], cwd=first, check=True, capture_output=True)
    assert is_configured(first)
    assert not is_configured(shutil.copytree(first, tmp_path / "copy"))
    assert not is_configured(first.rename(tmp_path / "moved"))
