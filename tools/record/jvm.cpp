#include "tools/record/jvm.h"

#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include <algorithm>
#include <csignal>

#include "tools/base/byte_reader.h"
#include "tools/base/error.h"
#include "tools/base/text.h"
#include "tools/record/agents.h"
#include "tools/record/child.h"

namespace jitagent::record {
namespace {

constexpr std::string_view kNul("\0", 1);
constexpr double kStartupPatienceSeconds = 10;

std::map<std::string, std::string> counters_of(const Target& target) {
  for (const std::string& path : target.mapped_files()) {
    if (contains(path, "/hsperfdata_") && base_name(path) == target.own_pid()) {
      return parse_jvm_counters(target.read("root" + path));
    }
  }
  return {};
}

std::string options_of(const Target& target) {
  const auto read_file = [&](const std::string& path) {
    return target.read((path.starts_with('/') ? "root" : "cwd/") + path);
  };
  return jvm_options_text(split(target.read("cmdline"), kNul), target.environment(), read_file);
}

bool has_flag(const Target& target, std::string_view name) {
  return is_flag_on(options_of(target), name);
}

// Then attaching needs no signal. Under -Xrs a JVM listens from the start.
bool is_listening(const Target& target) {
  struct stat status {};
  const std::string socket = fmt::format("{}/tmp/.java_pid{}", target.root(), target.own_pid());
  return stat(socket.c_str(), &status) == 0 && S_ISSOCK(status.st_mode);
}

// The kernel keeps 15 bytes of a name. Up to JDK 25 they are the first; then the middle is cut.
bool has_jvm_thread(const Target& target, std::string_view name) {
  const Strings names = target.thread_names();
  const std::string cut_in_middle =
      fmt::format("{}..{}", name.substr(0, 7), name.substr(name.size() - 6));
  return std::any_of(names.begin(), names.end(), [&](const std::string& known) {
    return known == name.substr(0, 15) || known == cut_in_middle;
  });
}

}  // namespace

std::string jvm_options_text(const Strings& command_line, const Environment& environment,
                             const OptionFileReader& read_file) {
  const std::string given =
      join({environment.get("JAVA_TOOL_OPTIONS"), environment.get("JDK_JAVA_OPTIONS"),
            join(command_line, " "), environment.get("_JAVA_OPTIONS")},
           " ");
  Strings pieces;
  for (const std::string& word : split(given, " \t\r\n\"'")) {
    pieces.push_back(word);
    for (const std::string_view start : {"@", "-XX:VMOptionsFile=", "-XX:Flags="}) {
      if (word.starts_with(start)) pieces.push_back(read_file(word.substr(start.size())));
    }
  }
  return join(pieces, " ");
}

bool is_flag_on(std::string_view options, std::string_view name) {
  const size_t last = options.rfind(name);
  return last != std::string_view::npos && options.substr(0, last).ends_with('+');
}

std::map<std::string, std::string> parse_jvm_counters(std::string_view file) {
  std::map<std::string, std::string> counters;
  if (!file.starts_with("\xca\xfe\xc0\xc0")) return counters;
  const auto at = [](ByteReader reader, uint64_t offset) {
    reader.skip(offset);
    return reader;
  };
  try {
    ByteReader entries(as_bytes(file));
    ByteReader header = at(entries, 24);
    entries.skip(header.u32());
    for (uint32_t count = header.u32(); count > 0; --count) {
      const ByteReader entry = entries.slice(at(entries, 0).u32());
      const std::string name(at(entry, at(entry, 4).u32()).c_string());
      const bool is_number = at(entry, 12).u8() == 'J';
      ByteReader value = at(entry, at(entry, 16).u32());
      counters[name] = is_number ? std::to_string(value.u64()) : std::string(value.c_string());
    }
  } catch (const Error&) {
    return counters;  // the JVM may be adding one right now
  }
  return counters;
}

bool is_jvm(const Target& target) {
  return !find_file(target.mapped_files(), "libjvm.so").empty();
}

bool keeps_frame_pointers(const Target& target) {
  return has_flag(target, "PreserveFramePointer");
}

// A caught SIGQUIT is not enough: a program that only links libjvm.so may have its own use for it.
bool takes_attach_signal(const Target& target) {
  return mask_has_bit(target.status("SigCgt"), SIGQUIT - 1) &&
         has_jvm_thread(target, "Signal Dispatcher");
}

bool is_starting(const Target& target) {
  if (!is_jvm(target)) return target.status("Name") == "java";
  const auto counters = counters_of(target);
  const auto started = counters.find("sun.rt.createVmEndTime");
  if (started != counters.end()) return started->second == "0";
  return (target.status("Name") == "java" || has_jvm_thread(target, "VM Thread")) &&
         !has_jvm_thread(target, "Service Thread");
}

std::string agentpath_of(const Target& target) {
  constexpr std::string_view kFlag = "-agentpath:";
  const std::string options = options_of(target);
  const size_t name = options.find(kJvmAgent);
  const size_t flag = name == std::string::npos ? name : options.rfind(kFlag, name);
  if (flag == std::string::npos) return "";
  return options.substr(flag + kFlag.size(), name - flag - kFlag.size()) + kJvmAgent;
}

std::string java_command(const Target& target) {
  std::string command = counters_of(target)["sun.rt.javaCommand"];
  if (!command.empty()) return command;
  // Without counters: from the first word on that is neither an option nor an option's value.
  const Strings words = split(target.read("cmdline"), kNul);
  for (size_t i = 1; i < words.size(); ++i) {
    const std::string& last = words[i - 1];
    const bool is_value = last == "-cp" || last == "-classpath" || last == "-p" ||
                          last.ends_with("-path") || last.starts_with("--add-");
    if (words[i].find_first_of("-@") != 0 && (!is_value || contains(last, "="))) {
      return join({words.begin() + static_cast<ptrdiff_t>(i), words.end()}, " ");
    }
  }
  return join(words, " ");
}

void await_jvm_startup(const Target& target) {
  const double deadline = now_seconds() + kStartupPatienceSeconds;
  while (is_starting(target) && now_seconds() < deadline) usleep(20'000);
}

void require_attachable(const Target& target) {
  const std::string& label = target.label();
  const Strings files = target.mapped_files();
  if (!target.is_alive()) throw Error(label + " has ended");
  if (!is_jvm(target)) {
    throw Error(label + " is not a JVM",
                find_file(files, "libcoreclr.so").empty()
                    ? "List the JVMs with: pgrep -a java\nAnother runtime can be recorded while it "
                      "writes a jitdump or a perf map, and any program with: jitagent record -- "
                      "COMMAND"
                    : "The .NET agent cannot attach, so start it with: jitagent record -- COMMAND");
  }
  const std::string restart = fmt::format(
      "Start it with -agentpath:{}=unwind=on instead; `jitagent record -p` then needs no attach.",
      require_agent(kJvmAgent));
  if (std::any_of(files.begin(), files.end(),
                  [](auto& path) { return contains(path, "/libj9"); })) {
    throw Error(label + " is OpenJ9, and jitagent attaches only to HotSpot",
                fmt::format("Start it with -agentpath:{} instead.", require_agent(kJvmAgent)));
  }
  if (target.status("State").find_first_of("Tt") == 0) {
    throw Error(label + " is stopped", fmt::format("Let it go on: kill -CONT {}", target.pid()));
  }

  // Such a JVM does not remove the socket of an earlier one with its pid.
  const auto counters = counters_of(target);
  const auto abilities = counters.find("sun.rt.jvmCapabilities");
  if (abilities != counters.end() ? abilities->second.starts_with('0')
                                  : has_flag(target, "DisableAttachMechanism")) {
    throw Error(label + " was started with -XX:+DisableAttachMechanism", restart);
  }
  if (is_listening(target)) return;
  if (!takes_attach_signal(target)) {
    throw Error(label + " has no attach socket, and no JVM in it awaits the signal to open one",
                "That happens under -Xrs once /tmp/.java_pid* has been deleted.\n" + restart);
  }
  struct statvfs tmp {};
  if (statvfs((target.root() + "/tmp").c_str(), &tmp) != 0 || (tmp.f_flag & ST_RDONLY) != 0) {
    throw Error(label + " has no writable /tmp for its attach socket", restart);
  }
}

}  // namespace jitagent::record
