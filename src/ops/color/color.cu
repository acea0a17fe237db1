#include "ops/color/steps.cuh"

namespace opp::cuda {
namespace {

struct ThroughCube {
  template <class T>
  __device__ __noinline__ Color interpolated(const u8* table, Color color) const {
    return cube.interpolated<T>(table, color);
  }

  OPP_DEVICE const u8* parameters(const ColorJob& /*job*/, const u8* table) const { return table; }

  OPP_DEVICE void operator()(const ColorProgram& program, const u8* table, Colors& colors) const {
    scale(program.in, colors);
    visit_anywhere(CubeTypes{}, cube.type, [&]<class T>(T) {
#pragma unroll
      for (Color& color : colors.values) color = interpolated<T>(table, color);
    });
    scale(program.out, colors);
  }

  ColorCube cube;
};

}  // namespace

void map_colors(const ColorBatch& batch, const ColorCube* cube) {
  if (cube != nullptr) return launch_colors(batch, ThroughCube{*cube});
  if (map_byte_colors(batch)) return;
  if (batch.job.has_own_mixings) return launch_colors(batch, OwnMixing{});
  batch.job.program.is_one_mixing() ? launch_colors(batch, AnyMixing{}) : launch_colors(batch, AnySteps{});
}

}  // namespace opp::cuda
