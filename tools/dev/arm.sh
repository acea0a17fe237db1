# Part of ./dev: cross builds for 64-bit Arm, whose tests run under QEMU.

# test_for_arm FOLDER OPTIONS...
test_for_arm() {
  need_compilers
  need_packages g++-aarch64-linux-gnu qemu-user
  from_debian_12 "$toolchains/arm" arm64 libhwy-dev,libtbb-dev,libgtest-dev,libgmock-dev
  configure "$@" --toolchain "$root/cmake/Arm64.cmake" -DOPP_TESTS=ON -DCMAKE_PREFIX_PATH="$toolchains/arm/usr" \
    -DCMAKE_CXX_FLAGS_RELEASE=-O2
  cmake --build "$1" -- -k 0
  ctest --test-dir "$1" -j "$jobs" --output-on-failure --no-tests=error
}

# Debian 12 has the oldest Highway that OPP takes.
test_arm() { test_for_arm "$root/build/arm" -DOPP_CUDA=OFF; }

# This one has the newest Highway, and the oldest nvcc.
test_jetson() {
  need_micromamba
  need_packages python3-pip
  local highway=$toolchains/arm-highway cuda=$toolchains/cuda-12.8 runtime=$toolchains/arm-cuda
  from_conda_forge "$highway" --platform linux-aarch64 libhwy
  need_nvcc 12.8
  # 12.9 is the first of NVIDIA's packages to have the static runtime.
  install_once "$runtime" python3 -m pip install --quiet --root-user-action=ignore --no-deps \
    --platform manylinux2014_aarch64 --target "$runtime" 'nvidia-cuda-runtime-cu12==12.9.*'
  local libraries=$runtime/nvidia/cuda_runtime/lib
  # nvcc looks here when its host compiler is one for Arm. Only the libraries differ from those for x86.
  mkdir -p "$cuda/targets/sbsa-linux"
  ln -sfn -t "$cuda/targets/sbsa-linux" ../x86_64-linux/{bin,include,nvvm} "$libraries"
  # conda-forge's Highway needs the libgcc that comes with it, which is newer than the one that the linker sees.
  QEMU_SET_ENV=LD_LIBRARY_PATH=$highway/lib test_for_arm "$root/build/jetson" -Dhwy_DIR="$highway/lib/cmake/hwy" \
    -DCMAKE_EXE_LINKER_FLAGS=-Wl,--allow-shlib-undefined -DCMAKE_CUDA_COMPILER="$cuda/bin/nvcc" -DCMAKE_CUDA_ARCHITECTURES=87 \
    -DCUDA_cudart_static_LIBRARY="$libraries/libcudart_static.a" -DCUDA_culibos_LIBRARY="$libraries/libculibos.a"
}
