// The kinds of thread and of code that every runtime's own terms are mapped to.
#pragma once

#include <cstdint>
#include <string>

namespace jitagent::runtimes {

enum class ThreadRole : uint8_t { kApplication, kGc, kCompiler };
inline constexpr size_t kThreadRoleCount = 3;

// How a runtime runs a piece of generated code.
struct Tier {
  enum class Grade : uint8_t { kInterpreted, kBaseline, kOptimized, kWrapper };

  static Tier interpreted() { return {"interpreted", Grade::kInterpreted}; }

  std::string name;  // in the runtime's words: "interpreted", "C1 level 3", "C2 OSR", "Tier1"
  Grade grade = Grade::kOptimized;
};

}  // namespace jitagent::runtimes
