// What can be learnt about a running JVM without touching it.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "tools/record/environment.h"
#include "tools/record/target.h"

namespace jitagent::record {

// Gives a JVM that has only just been started some seconds to get going.
void await_jvm_startup(const Target& target);

bool is_jvm(const Target& target);
bool is_starting(const Target& target);
bool keeps_frame_pointers(const Target& target);
// The path of our agent as its options give it; empty when they do not.
std::string agentpath_of(const Target& target);
// Its main class or jar, and the arguments to that.
std::string java_command(const Target& target);
// Whether SIGQUIT reaches the JVM's own handler.
bool takes_attach_signal(const Target& target);

// Attaching sends SIGQUIT, which kills most processes and makes an unwilling JVM print its threads.
// Throws an Error unless the target is a JVM that will take it well.
void require_attachable(const Target& target);

// All the text that may hold a JVM's options, weakest first: its variables, its command line, and
// the files that those name. It is for searching, and is not parsed as the launcher would.
using OptionFileReader = std::function<std::string(const std::string& path)>;
std::string jvm_options_text(const Strings& command_line, const Environment& environment,
                             const OptionFileReader& read_file);
// Whether the last mention of the flag in that text turns it on.
bool is_flag_on(std::string_view options, std::string_view name);

// The counters that HotSpot publishes for jstat in /tmp/hsperfdata_USER/PID, numbers in decimal.
// Those before any damage are returned.
std::map<std::string, std::string> parse_jvm_counters(std::string_view file);

}  // namespace jitagent::record
