// Arrays that CUDA's own API has made, as OpenGL and video interop hand them out.

#include <cuda_runtime_api.h>
#include <opp_npp_arrays.h>

#include "npp/arguments.hpp"

namespace opp::test {
namespace {

using OwnedArray = std::unique_ptr<cudaArray, decltype(&cudaFreeArray)>;

/// An array of u8 x 4 with an image's pixels.
OwnedArray array_of(const ImageView& image, unsigned flags) {
  const cudaChannelFormatDesc format{8, 8, 8, 8, cudaChannelFormatKindUnsigned};
  cudaArray_t array = nullptr;
  EXPECT_EQ(cudaMallocArray(&array, &format, image.width(), image.height(), flags), cudaSuccess);
  EXPECT_EQ(cudaMemcpy2DToArray(array, 0, 0, image.data(), image.step(), image.row_bytes(), image.height(),
                                cudaMemcpyDefault),
            cudaSuccess);
  return {array, cudaFreeArray};
}

TestImage rgba(Size size, Random& random) {
  return {random.noise(size, Type::u8, 4), Type::u8, Device::best(), random, true};
}

TEST_F(WithCuda, ForeignArraysAreReadAndWritten) {
  for (const unsigned flags : {cudaArrayDefault, cudaArraySurfaceLoadStore}) {
    const TestImage src = rgba({300, 200}, random);
    const TestImage expected = rgba({200, 150}, random);
    const TestImage result = rgba(expected.size(), random);
    const OwnedArray from = array_of(src, flags);
    const OwnedArray to = array_of(expected, flags);
    rotate(src, expected, 50, {.keep_outside = true});
    rotate(TexelArray::wrap(from.get()), TexelArray::wrap(to.get()), 50, {.keep_outside = true});
    ASSERT_EQ(cudaMemcpy2DFromArray(result.data(), result.step(), to.get(), 0, 0, result.row_bytes(), result.height(),
                                    cudaMemcpyDefault),
              cudaSuccess);
    EXPECT_TRUE(matches(result.read(), expected.read()));
    if (flags == cudaArrayDefault) {
      EXPECT_TRUE(
          refuses(ErrorCode::option, "cudaArraySurfaceLoadStore", [&] { Surface(TexelArray::wrap(to.get())); }));
    }
  }
}

TEST_F(WithCuda, HandlesAreCudasOwnObjects) {
  const TexelArray array({16, 16}, Type::u8, 4, Device::best());
  const Texture texture(array);
  const SampleOptions options{.border = Border::symmetric, .normalized = true};
  cudaTextureDesc description{};
  ASSERT_EQ(cudaGetTextureObjectTextureDesc(&description, texture.handle(options)), cudaSuccess);
  EXPECT_EQ(description.addressMode[1], cudaAddressModeMirror);
  EXPECT_EQ(description.filterMode, cudaFilterModeLinear);
  EXPECT_EQ(texture.handle(options), texture.handle(options));
  const Surface surface(array);
  cudaResourceDesc resource{};
  ASSERT_EQ(cudaGetSurfaceObjectResourceDesc(&resource, surface.handle()), cudaSuccess);
  EXPECT_EQ(resource.res.array.array, array.handle());
}

TEST_F(WithCuda, AGraphKeepsTheObjectsThatACallMade) {
  const TestImage src = rgba({150, 100}, random);
  const TestImage expected = rgba({90, 70}, random);
  const TestImage results[] = {rgba(expected.size(), random), rgba(expected.size(), random)};
  const TexelArray array({150, 100}, Type::u8, 4, Device::best());
  const Transform turn = Transform::rotation(20, {40, 40});
  const WarpItem items[] = {{array, results[0], turn}, {array, results[1], turn}};
  const OwnedStream stream(Device::best());
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t runnable = nullptr;
  ASSERT_EQ(cudaStreamBeginCapture(stream.handle(), cudaStreamCaptureModeGlobal), cudaSuccess);
  copy(src, array, {}, stream);
  warp_batch(items, {}, stream);
  ASSERT_EQ(cudaStreamEndCapture(stream.handle(), &graph), cudaSuccess);
  ASSERT_EQ(cudaGraphInstantiate(&runnable, graph), cudaSuccess);
  cudaGraphDestroy(graph);

  // These calls destroy whatever objects are free, and make others in their places.
  const TexelArray other({8, 8}, Type::u8, 4, Device::best());
  for (int i = 0; i < 20; ++i) resize(other, expected);
  for (int replay = 0; replay < 3; ++replay) {
    copy(rgba(src.size(), random), src);
    warp(src, expected, turn);
    synchronize(Device::best());
    ASSERT_EQ(cudaGraphLaunch(runnable, stream.handle()), cudaSuccess);
    stream.synchronize();
    for (const TestImage& result : results) EXPECT_TRUE(matches(result.read(), expected.read()));
  }
  cudaGraphExecDestroy(runnable);
}

TEST_F(WithCuda, TheCExtensionEqualsNpp) {
  const TestImage src = rgba({150, 100}, random);
  const OwnedArray array = array_of(src, cudaArrayDefault);
  const TestImage expected = rgba({90, 70}, random);
  const TestImage dst(expected.read(), Type::u8, Device::best(), random, true);
  const TestImage map(random.noise(dst.size(), Type::f32, 1), Type::f32, Device::best(), random, true);
  const auto* positions = pointer<Npp32f>(map);
  const NppiRect roi{3, 5, 120, 80};
  const double matrix[3][3] = {{0.9, 0.2, -5}, {-0.2, 0.9, 8}, {0.001, 0, 1}};
  const auto expect_same = [&](NppStatus plain, NppStatus from_array) {
    EXPECT_EQ(plain, NPP_SUCCESS);
    EXPECT_EQ(from_array, NPP_SUCCESS);
    EXPECT_TRUE(matches(dst.read(), expected.read()));
  };
  for (const int mode : {NPPI_INTER_NN, NPPI_INTER_LINEAR, NPPI_INTER_CUBIC}) {
    expect_same(nppiResize_8u_C4R(pointer(src), step(src), size(src), roi, pointer(expected), step(expected), size(dst),
                                  whole(dst), mode),
                oppiResizeFromArray(array.get(), roi, dst.data(), step(dst), size(dst), whole(dst), mode, kContext));
    expect_same(nppiWarpAffine_8u_C4R(pointer(src), size(src), step(src), roi, pointer(expected), step(expected),
                                      whole(dst), matrix, mode),
                oppiWarpAffineFromArray(array.get(), roi, dst.data(), step(dst), whole(dst), matrix, mode, kContext));
    expect_same(
        nppiWarpPerspective_8u_C4R(pointer(src), size(src), step(src), roi, pointer(expected), step(expected),
                                   whole(dst), matrix, mode),
        oppiWarpPerspectiveFromArray(array.get(), roi, dst.data(), step(dst), whole(dst), matrix, mode, kContext));
    expect_same(nppiRemap_8u_C4R(pointer(src), size(src), step(src), roi, positions, step(map), positions, step(map),
                                 pointer(expected), step(expected), size(dst), mode),
                oppiRemapFromArray(array.get(), roi, positions, step(map), positions, step(map), dst.data(), step(dst),
                                   size(dst), mode, kContext));
  }
  EXPECT_EQ(oppiWarpAffineFromArray(nullptr, roi, dst.data(), step(dst), whole(dst), matrix, NPPI_INTER_NN, kContext),
            NPP_NULL_POINTER_ERROR);
  EXPECT_EQ(oppiWarpAffineFromArray(array.get(), roi, dst.data(), 8, whole(dst), matrix, NPPI_INTER_NN, kContext),
            NPP_STEP_ERROR);
}

}  // namespace
}  // namespace opp::test
