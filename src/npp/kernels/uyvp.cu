#include "cuda/for_each.cuh"
#include "npp/kernels/uyvp.hpp"

OPP_FOR_EACH(opp::RepackUyvp);
