#include "tools/record/find_jvm.h"

#include <fmt/core.h>

#include <algorithm>

#include "tools/base/error.h"
#include "tools/record/jvm.h"

namespace jitagent::record {
namespace {

bool is_number(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == std::string_view::npos;
}

// Those that we may look into, in the order of their pids.
std::vector<Target> running_jvms() {
  std::vector<Target> jvms;
  for (const std::string& name : list_directory("/proc")) {
    if (!is_number(name)) continue;
    try {
      Target target(std::stoi(name));
      if (is_jvm(target)) jvms.push_back(std::move(target));
    } catch (const Error&) {
      continue;  // another user's, or gone
    }
  }
  std::sort(jvms.begin(), jvms.end(), [](auto& a, auto& b) { return a.pid() < b.pid(); });
  return jvms;
}

std::string list_of(const std::vector<Target>& jvms) {
  constexpr size_t kWidth = 100;
  Strings lines;
  for (const Target& jvm : jvms) {
    lines.push_back(fmt::format("{:>7}  {}", jvm.pid(), java_command(jvm).substr(0, kWidth)));
  }
  return join(lines, "\n");
}

}  // namespace

bool names_main(std::string_view name, std::string_view main) {
  const std::string typed = lower_case(name);
  const std::string whole = lower_case(main);
  const std::string_view last = base_name(whole);
  if (typed == whole || typed == last) return true;
  for (const std::string_view extension : {".jar", ".war", ".java"}) {
    if (last.ends_with(extension)) {
      return typed == last.substr(0, last.size() - extension.size()) ||
             whole.ends_with("/" + typed);
    }
  }
  return last.ends_with("." + typed);
}

Target find_target(const std::string& name) {
  if (is_number(name)) {
    const int64_t pid = leading_number(name).value_or(INT64_MAX);
    if (pid > INT32_MAX) throw Error("there is no process " + name);
    return Target(static_cast<pid_t>(pid));
  }
  std::vector<Target> jvms = running_jvms();
  const std::string all = list_of(jvms);
  std::erase_if(jvms, [&](const Target& jvm) {
    const Strings words = split(java_command(jvm), " ");
    return words.empty() || !names_main(name, words[0]);
  });
  if (jvms.size() == 1) return std::move(jvms.front());
  if (jvms.size() > 1) {
    throw Error(fmt::format("{} JVMs run '{}'", jvms.size(), name),
                "Choose by pid:\n" + list_of(jvms));
  }
  throw Error(fmt::format("no JVM has the main class or jar '{}'", name),
              all.empty() ? "This user sees no JVM at all. Those of other users need root."
                          : "These are running:\n" + all);
}

std::vector<Target> find_targets(const Strings& names) {
  std::vector<Target> targets;
  for (const std::string& name : split(join(names, ","), ",\n")) {
    // As from -p "$(pidof java)".
    const Strings words = split(name, " \t");
    for (const std::string& one : std::all_of(words.begin(), words.end(), is_number)
                                      ? words
                                      : Strings{std::string(trimmed(name))}) {
      Target target = find_target(one);
      const auto is_same = [&](const Target& other) { return other.pid() == target.pid(); };
      if (std::none_of(targets.begin(), targets.end(), is_same))
        targets.push_back(std::move(target));
    }
  }
  return targets;
}

}  // namespace jitagent::record
