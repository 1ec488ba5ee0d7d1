// An agent's only way to speak: lines on the host's stderr.
#pragma once

#include <string_view>

namespace jitagent::agent {

// Writes "jitagent: TEXT" as one line, with control characters made harmless. It allocates nothing,
// and a closed or full stderr raises no signal.
void say(std::string_view text) noexcept;

// Writes the agent's own text, such as its help, unchanged.
void say_verbatim(std::string_view text) noexcept;

}  // namespace jitagent::agent
