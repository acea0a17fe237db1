#pragma once

// The mixing of an image that has its own values of TwistOptions.

#include "ops/color/steps.hpp"

#ifndef __CUDACC_RTC__
#include "ops/color/job.hpp"
#include "ops/device_copy.hpp"
#endif

namespace opp {

/// What twist_program() adds to an offset.
template <class Real>
OPP_HD double own_rounding(const BasicColorProgram<Real>& program) {
  return program.quantizer.bounds && !program.quantizer.rounds_first ? 0.5 : -0.0;
}

/// The numbers that an image has. The others are those of the mixing that all images share.
struct OwnTwistShape {
  static OwnTwistShape of(int factors, int offsets, int components) {
    return {factors == 9 ? 3 : components, factors, offsets};
  }

  /// Column 4 has the offsets.
  template <class Real, class FactorAt, class OffsetAt>
  OPP_HD Real number(const BasicMixing<Real>& shared, double rounding, int row, int column, const FactorAt& factor_at,
                     const OffsetAt& offset_at) const {
    if (column == 4) {
      const bool is_given = row < (offsets == 1 ? 3 : offsets);
      return is_given ? static_cast<Real>(offset_at(smaller(row, offsets - 1)) + rounding) : shared[row][4];
    }
    const bool is_given = column < columns && row * columns < factors;
    return is_given ? static_cast<Real>(factor_at(row * columns + column)) : shared[row][column];
  }

  int columns;
  int factors;
  int offsets;
};

#ifndef __CUDACC_RTC__

inline int numbers_in_value(const ConstImageView& values) {
  return static_cast<int>(values.width()) * values.channels();
}

/// Writes the table of an image's own mixing. It takes a column and a row of that.
template <class Real>
struct OwnTwist {
  static constexpr bool kIsReadInPlace = true;

  /// The values are checked, and either may be absent.
  OwnTwist(const BasicColorJob<Real>& job, const ConstImageView& matrices, const ConstImageView& offsets,
           ItemPointer<Real> table)
      : shared(job.program.mixings[0]),
        matrix(matrices),
        offset(offsets),
        table(table),
        table_rows(job.table_rows()),
        shape(OwnTwistShape::of(numbers_in_value(matrices), numbers_in_value(offsets), job.src.component_count)),
        rounding(own_rounding(job.program)) {}

  OPP_HD void operator()(s64 x, s64 y) const {
    table[y * (table_rows + 1) + x] = shape.number(
        shared, rounding, static_cast<int>(y), x < table_rows ? static_cast<int>(x) : 4,
        [&](int i) { return matrix[i]; }, [&](int i) { return offset[i]; });
  }

  BasicMixing<Real> shared;
  ItemValue matrix;
  ItemValue offset;
  ItemPointer<Real> table;
  int table_rows;
  OwnTwistShape shape;
  double rounding;
};

#endif

}  // namespace opp
