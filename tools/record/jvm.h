// What can be learnt about a running JVM without touching it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tools/record/system.h"
#include "tools/record/target.h"

namespace jitagent::record {

// Gives a JVM that has only just been started some seconds to get going.
void await_jvm_startup(const Target& target);

bool is_jvm(const Target& target);
bool keeps_frame_pointers(const Target& target);

// Attaching sends SIGQUIT, which kills most processes and makes an unwilling JVM print its threads.
// Throws an Error unless the target is a JVM that will take it well.
void require_attachable(const Target& target);

// The options that a JVM was given, weakest first, with those from the files that they name.
using OptionFileReader = std::function<std::string(const std::string& path)>;
Words jvm_options(const Words& command_line, const Environment& environment,
                  const OptionFileReader& read_file);
// The last word on -XX:+NAME or -XX:-NAME.
bool is_flag_on(const Words& options, std::string_view name);

// The counters that HotSpot publishes for jstat in /tmp/hsperfdata_USER/PID, numbers in decimal.
// Those before any damage are returned.
std::map<std::string, std::string> parse_jvm_counters(std::string_view file);

}  // namespace jitagent::record
