#pragma once

#include "core/any_type.hpp"
#include "core/rows.hpp"

namespace opp {

/// Takes the whole part of their channel's mean from 64-bit integers, and leaves doubles. x counts those.
struct Recentre {
  OPP_HD void operator()(s64 x, s64 y) const {
    const s64 lane = x % lanes;
    const auto value = read_as<Precise>(src.row(y) + (x / lanes * channels + first_channel + lane) * 8, type);
    const Precise centre{std::trunc(means[pooled ? 0 : lane]), 0};
    reinterpret_cast<double*>(dst.row(y))[x] = ((absolute ? value.magnitude() : value) - centre).nearest();
  }

  SourceRows src;
  Type type;
  int channels;
  int first_channel;
  int lanes;
  bool pooled;
  bool absolute;
  const double* means;
  SinkRows dst;
};

}  // namespace opp
