#pragma once

#include "pipeline/passes.hpp"

namespace opp::pipeline {

/// That the images suit the graph, but for their overlap. `item` is -1 outside a batch.
void check_images(const Graph& graph, const PipelineImages& images, s64 item, const Argument& first);

/// Whether the only output may be an input as well.
bool works_in_place(const Graph& graph);

/// make_plan()'s `arrays` for these images, or nothing if they have none.
std::vector<bool> arrays_among(const Graph& graph, const PipelineImages& images);

/// The items have been checked, and have the graph's formats and the plan's arrays.
void run_plan(const Graph& graph, const Plan& plan, std::span<const PipelineImages> items, Stream stream);

}  // namespace opp::pipeline
