#include "ops/color/steps.cuh"

namespace opp::cuda {
namespace {

struct ThroughCube {
  template <class T>
  __device__ __noinline__ Color interpolated(Color color) const {
    return cube.interpolated<T>(color);
  }

  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& /*first*/, Colors& colors) const {
    scale(program.in, colors);
    visit_anywhere(CubeTypes{}, cube.type, [&]<class T>(T) {
#pragma unroll
      for (Color& color : colors.values) color = interpolated<T>(color);
    });
    scale(program.out, colors);
  }

  ColorCube cube;
};

struct Listed {
  static OPP_DEVICE PlaneRows plane_of(PlaneRows plane, const ListedImages& images, u32 image) {
    plane.first = images.data[image];
    plane.step = images.steps[image];
    return plane;
  }

  OPP_DEVICE Size size(const ColorJob& job, u32 image) const { return list.size_of(image, job); }
  OPP_DEVICE PlaneRows src(const ColorJob& job, int plane, u32 image) const {
    return plane_of(job.src.planes[plane], list.src[plane], image);
  }
  OPP_DEVICE PlaneRows dst(const ColorJob& job, int plane, u32 image) const {
    return plane_of(job.dst.planes[plane], list.dst, image);
  }
  OPP_DEVICE Mixing mixing(const ColorJob& job, u32 image) const { return list.mixing_of(image, job.program); }
  s64 count() const { return list.count; }

  ColorList list;
};

}  // namespace

void map_colors(const ColorJob& job, Stream stream) {
  if (mix_pixels(job, stream) || map_byte_colors(job, stream)) return;
  job.program.is_one_mixing() ? launch_colors(job, OneImage{}, OneMixing{}, stream)
                              : launch_colors(job, OneImage{}, AnySteps{}, stream);
}

void map_colors(const ColorJob& job, const ColorCube& cube, Stream stream) {
  launch_colors(job, OneImage{}, ThroughCube{cube}, stream);
}

void map_colors(const ColorJob& job, const ColorList& list, Stream stream) {
  if (map_listed_byte_colors(job, list, stream)) return;
  launch_colors(job, Listed{list}, OneMixing{}, stream);
}

}  // namespace opp::cuda
