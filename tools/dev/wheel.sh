# Part of ./dev: makes the source archive, and from it the wheels that a package index takes, in dist/.

manylinux=$toolchains/manylinux

# manylinux_2_28 allows only the symbols of glibc 2.28 and of GCC 8's libraries. That rules out conda-forge's Highway,
# and its oneTBB after 2021.7.
need_manylinux() {
  need_micromamba
  need_packages cmake ninja-build ccache g++ pkg-config
  from_conda_forge "$manylinux" gxx_linux-64=12 sysroot_linux-64=2.28 tbb-devel=2021.7 python=3.12 pip
  # This file would make the compiler write its own folder into each library's run path.
  rm -f "$manylinux"/lib/gcc/*/*/specs
  from_conda_forge "$toolchains/gcc-8" --no-deps libstdcxx-ng=8 libgcc-ng=8
  from_debian_12 "$toolchains/highway" amd64 libhwy-dev
  "$manylinux/bin/python" -m pip install --quiet --root-user-action=ignore -r "$root/tools/dev/wheel-requirements.txt"
}

# build_wheel CUDA_VERSION: the wheel for CUDA 13 has the project's name, and that for 12 ends in -cu12.
build_wheel() (
  need_nvcc "$1"
  local source=$root/build/wheel-source
  rm -rf "$source"
  mkdir -p "$source"
  tar -xf "$root"/dist/open_performance_primitives-*.tar.gz -C "$source" --strip-components=1
  if [[ $1 == 12.* ]]; then
    sed -i -E 's/^(name = "[^"]+)"/\1-cu12"/; s/nvidia-cuda-nvrtc==13/nvidia-cuda-nvrtc-cu12==12/' "$source/pyproject.toml"
    # With the compression that drivers before 550 can read, the wheel is over an index's limit of 100 MB.
    export CUDAFLAGS=--compress-mode=size
  fi
  export PATH=$manylinux/bin:$PATH CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
  export CUDACXX=$toolchains/cuda-$1/bin/nvcc CUDAHOSTCXX=$manylinux/bin/$CXX CUDAARCHS=all
  export hwy_DIR=$toolchains/highway/usr/lib/x86_64-linux-gnu/cmake/hwy TBB_ROOT=$manylinux
  # All that GCC 8's libstdc++ has comes from the system's, so that OPP shares exceptions and memory with its callers.
  # The few later functions are linked in from the archive, and hidden.
  export LDFLAGS="$toolchains/gcc-8/lib/libstdc++.so.6 -static-libstdc++ -Wl,--exclude-libs,libstdc++.a"
  python -m build --no-isolation --wheel --outdir "$source/dist" "$source"
  auditwheel repair --plat manylinux_2_28_x86_64 --only-plat --wheel-dir "$root/dist" "$source"/dist/*.whl
)

# make_wheels [CUDA_VERSION...]
make_wheels() {
  (($#)) || set -- 13.0 12.9
  need_manylinux
  rm -f "$root"/dist/open_performance_primitives*
  "$manylinux/bin/python" -m build --no-isolation --skip-dependency-check --sdist --outdir "$root/dist" "$root"
  local version
  for version in "$@"; do build_wheel "$version"; done
  "$manylinux/bin/python" -m pytest -q --noconftest "$root/tests/packaging/dist_files.py"
}
