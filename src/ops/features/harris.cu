#include "cuda/for_each.cuh"
#include "cuda/window.cuh"
#include "ops/features/harris.hpp"

OPP_FOR_EACH(opp::SumProducts);
OPP_FOR_EACH(opp::HarrisResponse);

namespace opp::cuda {
namespace {

constexpr int kColumns = 128;
constexpr int kRows = 8;

struct ResponseItem {
  SumProducts products;
  HarrisResponse response;
  u32 across;
};

/// A thread sums kRows windows of one column, and then takes its neighbours' sums from shared memory. Places of the
/// constant add 0.
template <int kWindow>
__global__ void __launch_bounds__(kColumns) response_kernel(const __grid_constant__ PerItem<ResponseItem> item) {
  constexpr int kResults = kColumns - kWindow + 1;
  __shared__ Array<float, 3> column_sums[kRows][kColumns];
  const ResponseItem own = item.own();
  const Size size = own.products.size;
  const auto thread = static_cast<int>(threadIdx.x);
  const s64 x = s64{blockIdx.x % own.across} * kResults + thread;
  const s64 top = s64{blockIdx.x / own.across} * kRows;
  const auto place = [&](s64 i, s64 length) {
    return i >= 0 && i < length ? i : outer_index(i, length, own.products.border);
  };
  const s64 column = place(x - kWindow / 2, size.width);
  Array<s64, kRows + kWindow - 1> rows;
#pragma unroll
  for (int j = 0; j < kRows + kWindow - 1; ++j) rows[j] = place(top + j - kWindow / 2, size.height);
  await_earlier_work();
  Array<Slope<float>, kRows + kWindow - 1> slopes{};
#pragma unroll
  for (int j = 0; j < kRows + kWindow - 1; ++j) {
    if ((column | rows[j]) >= 0) slopes[j] = {own.products.dx.at(column, rows[j]), own.products.dy.at(column, rows[j])};
  }
#pragma unroll
  for (int y = 0; y < kRows; ++y) {
    Array<float, 3> sums{};
#pragma unroll
    for (int j = 0; j < kWindow; ++j) {
      const auto [a, b] = slopes[y + j];
      sums = {sums[0] + a * a, sums[1] + a * b, sums[2] + b * b};
    }
    column_sums[y][thread] = sums;
  }
  __syncthreads();
  if (thread >= kResults || x >= size.width) return;
#pragma unroll
  for (int y = 0; y < kRows; ++y) {
    Array<float, 3> sums{};
#pragma unroll
    for (int k = 0; k < 3 * kWindow; ++k) sums[k % 3] += column_sums[y][thread + k / 3][k % 3];
    if (top + y < size.height) own.response.put(x, top + y, sums);
  }
}

}  // namespace

bool find_responses(const SumProducts& products, const HarrisResponse& response, Stream stream) {
  const int window = products.window;
  if (window != 2 && window != 3 && window != 5) return false;
  const s64 across = divide_up(products.size.width, kColumns - window + 1);
  visit_int<2, 3, 5>(window, [&](auto side) {
    launch(response_kernel<side.value>, {grid_size(across * divide_up(products.size.height, kRows)), kColumns}, stream,
           ResponseItem{products, response, grid_size(across)});
  });
  return true;
}

}  // namespace opp::cuda
