// Which of the compiled instruction sets this processor can run.
#pragma once

#include <string>
#include <vector>

#include "vector_loops.hpp"

namespace drosim {

// Fastest first. Never empty.
std::vector<const VectorLoops*> usable_loops();

const VectorLoops* loops_named(const std::string& name);

}  // namespace drosim
