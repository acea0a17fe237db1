/* Converts one small frame, and uses nothing else of NPP. */

#include <npp.h>
#include <stdio.h>

int main(void) {
  const Npp8u luma[4] = {10, 20, 30, 40};
  const Npp8u chroma[2] = {128, 128};
  const Npp8u* const planes[2] = {luma, chroma};
  Npp8u rgb[12] = {0};
  const NppiSize size = {2, 2};
  const NppStreamContext context = {0};
  const NppStatus status = nppiNV12ToRGB_8u_P2C3R_Ctx(planes, 2, rgb, 6, size, context);
  printf("%d %d %d %d\n", rgb[0], rgb[4], rgb[8], rgb[9]);
  return status;
}
