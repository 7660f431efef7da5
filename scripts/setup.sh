# shellcheck shell=bash
# Installing and building, shared by the other scripts. Everything here speaks on standard error.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
environments=${FEMTO_ENV_DIR:-$root/.env}

say() { echo "femto: $*" >&2; }

# A build folder is of no use once the checkout has been moved or copied.
is_configured_here() {
  [[ -e $root/build/build.ninja && $(sed -n 's/^femto_SOURCE_DIR:STATIC=//p' "$root/build/CMakeCache.txt") -ef $root ]]
}

conda_program() { command -v micromamba || command -v mamba || command -v conda; }

# conda_environment NAME FILE: makes the environment, or makes it again if FILE has changed.
conda_environment() {
  local prefix=$environments/$1 conda
  cmp -s "$2" "$prefix/made-from.yml" && return
  conda=$(conda_program) || return 1
  say "installing the packages of $2 from conda-forge into $prefix"
  rm -rf "$prefix"
  "$conda" env create --yes --quiet --prefix "$prefix" --file "$2" >&2 && cp "$2" "$prefix/made-from.yml"
}

use_conda_toolchain() {
  if ! conda_environment femto "$root/environment.yml"; then
    say "cannot install what is missing. Install the Debian packages of scripts/packages.txt as root,"
    say "or put micromamba or conda on the PATH."
    exit 1
  fi
  export CONDA_PREFIX=$environments/femto
  export PATH=$CONDA_PREFIX/bin:$PATH CMAKE_PREFIX_PATH=$CONDA_PREFIX
  set +u
  for script in "$CONDA_PREFIX"/etc/conda/activate.d/*.sh; do source "$script" >&2; done
  set -u
}

# apt_install STEP...: fails if a package is missing and apt cannot be used. Asks for a password only without conda.
apt_install() {
  command -v apt-get >/dev/null || return 1
  local wanted missing sudo=()
  wanted=$(awk -v steps=" $* " 'index(steps, " " $1 " ") { print $2 }' "$root/scripts/packages.txt" | sort)
  mapfile -t missing < <(dpkg-query -W -f '${db:Status-Status} ${Package}\n' | sed -n 's/^installed //p' | sort |
    comm -13 - <(echo "$wanted"))
  ((${#missing[@]} > 0)) || return 0
  if ((EUID != 0)); then
    sudo=(sudo)
    if ! sudo -n true 2>/dev/null && { conda_program >/dev/null || ! sudo -v; }; then return 1; fi
  fi
  say "installing with apt: ${missing[*]}"
  "${sudo[@]}" apt-get update -qq >&2 &&
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2 ||
    exit
}

# install_packages STEP...: with apt where that is possible, and otherwise (or if FEMTO_USE_CONDA is set) with conda.
install_packages() {
  if [[ -n ${FEMTO_USE_CONDA:-} || -e $environments/femto/made-from.yml ]] || ! apt_install "$@"; then
    use_conda_toolchain
  fi
}

# Other physics programs check femto's results; their tests report themselves skipped without them.
install_judges() {
  conda_environment judges "$root/tests/judges/environment.yml" && return
  say "no Pythia, HepMC3 or LHAPDF (they come through micromamba or conda): tests that use them are skipped"
  install_python_tools || say "no nanobind from PyPI: the Python package is neither built nor tested"
}

# Without conda, what the Python package is built and tested with comes from PyPI.
install_python_tools() {
  local prefix=$environments/python
  local wanted=(h5py matplotlib mypy "nanobind<4" opt-einsum pandas pytest ruff scikit-build-core scikit-learn uproot
    pyarrow pylhe)
  [[ $(cat "$prefix/made-from" 2>/dev/null) == "${wanted[*]}" ]] && return
  apt_install python || return 1
  say "installing from PyPI into $prefix: ${wanted[*]}"
  if ! { /usr/bin/python3 -m venv --clear "$prefix" && "$prefix/bin/pip" install --quiet "${wanted[@]}"; } >&2; then
    rm -rf "$prefix"
    return 1
  fi
  echo "${wanted[*]}" >"$prefix/made-from"
}

# install_table_library MODULE: uproot or pyarrow, into a Python that the built library then finds among its plug-ins.
install_table_library() {
  local prefix=$environments/formats launcher=$root/build/lib/femto/python conda
  local has="import importlib.util, sys; sys.exit(importlib.util.find_spec('$1') is None)"
  [[ -z ${FEMTO_PYTHON:-} ]] || return 0
  if [[ ! -x $prefix/bin/pip ]]; then
    say "making a Python for ROOT, Parquet and Arrow files in $prefix"
    if apt_install python; then
      /usr/bin/python3 -m venv --clear "$prefix"
    elif conda=$(conda_program); then
      rm -rf "$prefix"
      "$conda" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge python pip
    else
      python3 -m venv --clear "$prefix"
    fi >&2 || return
  fi
  if ! "$prefix/bin/python" -c "$has"; then
    say "installing $1 from PyPI into $prefix"
    "$prefix/bin/pip" install --quiet numpy "$1" >&2 || return
  fi
  mkdir -p "$(dirname "$launcher")"
  printf '#!/usr/bin/env bash\nexec %q "$@"\n' "$prefix/bin/python" >"$launcher.new"
  chmod +x "$launcher.new" && mv "$launcher.new" "$launcher"
}
