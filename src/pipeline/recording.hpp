#pragma once

#include <map>

#include "pipeline/graph.hpp"

namespace opp::pipeline {

using Constants = std::map<std::string, std::vector<double>>;

/// Calls a definition, and adds the constants that it declares. An error names the stage.
Graph record_graph(const std::vector<ImageFormat>& inputs, const Pipeline::Definition& definition,
                   Constants& constants);

/// Gives each write a value of its own wherever it can, and drops the stages that no output needs.
void connect(Graph& graph);

/// A new block, at an address of its own.
int add_block(Graph& graph, Block::Kind kind, const ImageFormat& format);

/// The block that a recorded view lies in.
int block_at(const Graph& graph, const ConstImageView& view);

}  // namespace opp::pipeline
