#pragma once

// This family's operations as stages of a pipeline. The arguments have been checked, and are not empty.

#include "core/operands.hpp"
#include "opp/exchange.hpp"

namespace opp {

void record_copy(const Check& check, const ConstImageView& src, const ImageView& dst, const CopyOptions& options);
void record_fill(const Operand& value, const Input& constant, const ImageView& dst, const CopyOptions& options);
void record_convert(const ConstImageView& src, const ImageView& dst, const ConvertOptions& options);
void record_pad(const ConstImageView& src, const ImageView& dst, const PadOptions& options);

/// Gives a stage the formula that takes channel i of its results from channel order[i] of its reads, which are all
/// counted together, or from `fill`.
void record_picking(Stage stage, std::span<const int> order = {}, const Constant& fill = {});

}  // namespace opp
