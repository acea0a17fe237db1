#include "ops/color/kernel.cuh"

namespace opp::cuda {
namespace {

OPP_DEVICE void scale(const Array<Scaling, 4>& scalings, Colors& colors) {
#pragma unroll
  for (int k = 0; k < 4 * kLanePixels; ++k) colors[k / 4][k % 4] = scalings[k % 4](colors[k / 4][k % 4]);
}

template <ColorStep kLast>
OPP_DEVICE void take_step(ColorStep step, const ColorProgram& program, const Mixing& mixing, Colors& colors) {
  visit_step<kLast>(step, [&](auto chosen) {
#pragma unroll
    for (Color& color : colors.values) color = stepped<chosen.value>(program.constants, mixing, color);
  });
}

struct OneMixing {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& mixing, Colors& colors) const {
    take_step<ColorStep::mix_four>(program.steps[0], program, mixing, colors);
#pragma unroll
    for (Color& color : colors.values) color[3] = program.out[3](color[3]);
  }
};

struct AnySteps {
  OPP_DEVICE void operator()(const ColorProgram& program, const Mixing& /*first*/, Colors& colors) const {
    scale(program.in, colors);
    int mixings = 0;
#pragma unroll 1
    for (int s = 0; s < program.count; ++s) {
      take_step<ColorStep::length>(program.steps[s], program, program.mixings[mixings % 2], colors);
      mixings += program.steps[s] <= ColorStep::mix_four ? 1 : 0;
    }
    scale(program.out, colors);
  }
};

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
  job.program.is_one_mixing() ? launch_colors_of_any_type(job, OneImage{}, OneMixing{}, stream)
                              : launch_colors_of_any_type(job, OneImage{}, AnySteps{}, stream);
}

void map_colors(const ColorJob& job, const ColorCube& cube, Stream stream) {
  launch_colors<CubeTypes>(job, OneImage{}, ThroughCube{cube}, stream);
}

void map_colors(const ColorJob& job, const ColorList& list, Stream stream) {
  launch_colors_of_any_type(job, Listed{list}, OneMixing{}, stream);
}

}  // namespace opp::cuda
