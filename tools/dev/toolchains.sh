# Part of ./dev: compilers and libraries for other machines than this one, each in a folder of its own.

toolchains=$root/build/toolchains

# install_once FOLDER COMMAND...: runs the command that fills the folder, unless the same one has done so.
install_once() {
  local folder=$1
  shift
  [[ -f $folder.request && $(<"$folder.request") == "$*" ]] && return 0
  echo "Installing ${folder#"$root/"}"
  rm -rf "$folder" "$folder.request"
  mkdir -p "$(dirname "$folder")"
  "$@"
  echo "$*" >"$folder.request"
}

need_micromamba() {
  command -v micromamba >/dev/null && return 0
  echo "./dev $command takes its compilers from conda-forge, and needs micromamba on PATH for that." >&2
  echo "See https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
  exit 1
}

# from_conda_forge FOLDER PACKAGES_AND_OPTIONS...
from_conda_forge() {
  install_once "$1" micromamba create --quiet --yes --override-channels --channel conda-forge --prefix "$@"
}

# from_debian_12 FOLDER ARCHITECTURE PACKAGE,PACKAGE
from_debian_12() {
  need_packages mmdebstrap debian-archive-keyring
  install_once "$1" mmdebstrap --quiet --variant=extract --skip=check/qemu --architectures="$2" --include="$3" bookworm "$1"
}

# need_nvcc VERSION: puts it in $toolchains/cuda-VERSION.
need_nvcc() { from_conda_forge "$toolchains/cuda-$1" cuda-nvcc-impl cuda-cudart-dev cuda-cudart-static "cuda-version=$1"; }
