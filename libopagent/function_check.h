// Checks a caller's arguments against the rules and limits of libopagent.h.
// Each function returns 0 or the errno that the header promises.
#pragma once

#include "libopagent.h"

namespace jitagent::opagent {

int check_lines(const debug_line_info* lines, size_t count);
int check_function(const op_function& function);
int check_name(const char* name);
int check_vm(const op_vm& vm);
int check_interpreter(const op_interpreter& interpreter);
int check_interpreted_methods(const op_interpreted_method* methods, size_t count);

// Copies a struct that starts with its size, from a caller built with an older or newer header.
int copy_sized(const void* from, void* to, size_t to_size);

}  // namespace jitagent::opagent
