# Defines opp_build_options: the flags that all of the project's own code is compiled with.

# A project that includes this one and names no build type would otherwise get kernels that are not optimised.
get_property(has_many_types GLOBAL PROPERTY GENERATOR_IS_MULTI_CONFIG)
if(NOT CMAKE_BUILD_TYPE AND NOT has_many_types)
  string(APPEND CMAKE_CXX_FLAGS " ${CMAKE_CXX_FLAGS_RELEASE}")
  string(APPEND CMAKE_CUDA_FLAGS " ${CMAKE_CUDA_FLAGS_RELEASE}")
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CUDA_STANDARD 20)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)

# Results must not depend on the compiler or on a distribution's flags, so fast mathematics is off, and so is contraction,
# since a fused multiply-add rounds differently. The last two flags change no result, and let loops with selections vectorise.
set(host_flags -Wall -Wextra -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math)
set(device_flags ${opp_gencode_flags} --fmad=false -Xfatbin=-compress-all -Xcompiler=-ffp-contract=off)
if(CMAKE_CUDA_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
  # Drivers before 550, on which CUDA 12 still runs, cannot read this.
  list(APPEND device_flags --compress-mode=size)
endif()
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  # g++ 12 may keep a pair of integers in an MMX register without clearing it, which turns the caller's long doubles to NaN.
  list(APPEND host_flags -mno-mmx)
  # The least that the kernels need. Unlike -march, it adds to what the user's flags choose, be that more or less.
  list(APPEND host_flags -msse4.2)
endif()
if(OPP_WERROR)
  list(APPEND host_flags -Werror)
  list(APPEND device_flags -Werror=all-warnings)
endif()

add_library(opp_build_options INTERFACE)
if(OPP_SANITIZE)
  list(APPEND host_flags -fsanitize=${OPP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # Instrumented code makes this warn of every empty std::optional.
    list(APPEND host_flags -Wno-maybe-uninitialized)
  endif()
  target_link_options(opp_build_options INTERFACE -fsanitize=${OPP_SANITIZE})
endif()
target_compile_options(opp_build_options INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${host_flags}>"
                                                   "$<$<COMPILE_LANGUAGE:CUDA>:${device_flags}>")
