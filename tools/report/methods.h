// A profile's functions by name alone, which is how people ask for them and how runs compare.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tools/report/cost.h"

namespace jitagent::report {

struct Method {
  std::string name;   // code without a name goes by its module: "[libz.so.1]"
  std::string label;  // the short name, with parameters where overloads share it
  Cost self;
  Cost total;
};

// The profile holds samples of one event.
class Methods {
 public:
  explicit Methods(const profile::Profile& profile);

  const std::vector<Method>& all() const { return methods_; }
  uint32_t of(profile::FrameId frame) const { return method_of_frame_[index_of(frame)]; }

  // The method that a part of a name means. Throws an Error that lists the candidates.
  uint32_t find(const std::string& part) const;

 private:
  std::vector<Method> methods_;
  std::vector<uint32_t> method_of_frame_;
};

// The event of a profile that has samples of just one.
inline const profile::Event& only_event(const profile::Profile& profile) {
  return profile.events[profile.samples.front().event];
}

// "(Object, int)" for "int a.B.f(java.lang.Object, int)".
std::string short_parameters(std::string_view name);

}  // namespace jitagent::report
