#include "tools/report/methods.h"

#include <fmt/core.h>
#include <tsl/robin_map.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "tools/base/error.h"
#include "tools/base/text.h"

namespace jitagent::report {
namespace {

constexpr size_t kCandidatesShown = 10;

std::string name_across_runs(const profile::Profile& profile, profile::FunctionId id) {
  const auto [module, name] = identity_of(profile, id);
  if (!name.empty() && name != profile::kNoSymbols) return std::string(name);
  return module.starts_with('[') ? std::string(module) : fmt::format("[{}]", module);
}

// People write Shop.price, Shop::price, Shop#price and shop/Shop.price.
std::string with_dots(std::string_view name) {
  std::string dotted;
  for (size_t i = 0; i < name.size(); ++i) {
    const bool is_scope = name.substr(i).starts_with("::");
    dotted += is_scope || name[i] == '#' || name[i] == '/' ? '.' : name[i];
    i += is_scope ? 1 : 0;
  }
  return dotted;
}

// From the worst to the best.
enum class Match : uint8_t { kNone, kAnyCase, kAnywhere, kInName, kEndOfName, kLabel, kWhole };

Match match_of(const Method& method, const std::string& part) {
  const std::string whole = with_dots(method.name);
  if (whole == part) return Match::kWhole;
  const std::string label = with_dots(method.label);
  if (label == part) return Match::kLabel;
  const std::string_view name = std::string_view(whole).substr(0, whole.find('('));
  if (name.ends_with(part)) {
    const size_t start = name.size() - part.size();
    if (start == 0 || contains(" .$", name.substr(start - 1, 1))) return Match::kEndOfName;
  }
  if (contains(name, part) || contains(label, part)) return Match::kInName;
  if (contains(whole, part)) return Match::kAnywhere;
  return contains(lower_case(whole), lower_case(part)) ? Match::kAnyCase : Match::kNone;
}

}  // namespace

std::string short_parameters(std::string_view name) {
  std::string parameters;
  for (const char character : name.substr(std::min(name.find('('), name.size()))) {
    parameters += character;
    if (character == '.') parameters.resize(parameters.find_last_of("( <") + 1);
  }
  return parameters;
}

Methods::Methods(const profile::Profile& profile) {
  tsl::robin_map<std::string, uint32_t> by_name;
  tsl::robin_map<std::string, uint32_t> label_uses;
  profile::Table<profile::FunctionId, uint32_t> method_of_function;
  for (const profile::FunctionId id : profile.functions.ids()) {
    const auto [entry, is_new] =
        by_name.try_emplace(name_across_runs(profile, id), methods_.size());
    if (is_new) {
      methods_.push_back({entry->first, profile.functions[id].short_name, {}, {}});
      ++label_uses[methods_.back().label];
    }
    method_of_function.add(entry->second);
  }
  for (Method& method : methods_) {
    if (method.label.empty()) {
      method.label = method.name;
    } else if (label_uses[method.label] > 1) {
      method.label += short_parameters(method.name);
    }
  }

  method_of_frame_.reserve(profile.frames.size());
  for (const profile::Frame& frame : profile.frames) {
    method_of_frame_.push_back(method_of_function[frame.function]);
  }
  std::vector<uint32_t> samples(profile.samples.size());
  std::iota(samples.begin(), samples.end(), 0);
  for (const GroupCost& cost : CostCounter(profile, method_of_frame_).count(samples)) {
    methods_[cost.group].self = cost.self;
    methods_[cost.group].total = cost.total;
  }
}

uint32_t Methods::find(const std::string& part) const {
  const std::string dotted = with_dots(trimmed(part));
  std::vector<uint32_t> candidates;
  Match best = Match::kAnyCase;
  for (uint32_t i = 0; i < methods_.size(); ++i) {
    if (methods_[i].total.samples == 0) continue;
    if (methods_[i].name == part) return i;
    const Match match = match_of(methods_[i], dotted);
    if (match > best) candidates.clear();
    if (match >= best) candidates.push_back(i);
    best = std::max(best, match);
  }
  if (candidates.size() == 1) return candidates[0];
  if (candidates.empty()) {
    throw Error(fmt::format("no sampled function matches '{}'", part),
                "`jitagent report --sort total` lists the functions.");
  }
  std::stable_sort(candidates.begin(), candidates.end(), [&](uint32_t a, uint32_t b) {
    return methods_[a].total.samples > methods_[b].total.samples;
  });
  std::string list = "Give more of the name. With their total samples, they are:";
  const size_t width = with_commas(methods_[candidates[0]].total.samples).size();
  for (size_t i = 0; i < std::min(candidates.size(), kCandidatesShown); ++i) {
    const Method& method = methods_[candidates[i]];
    list += fmt::format("\n  {:>{}}  {}", with_commas(method.total.samples), width,
                        printable(method.name));
  }
  if (candidates.size() > kCandidatesShown) {
    list += fmt::format("\n  ... and {} more", with_commas(candidates.size() - kCandidatesShown));
  }
  throw Error(fmt::format("'{}' matches {}", part, counted(candidates.size(), "function")), list);
}

}  // namespace jitagent::report
