// The environment that programs are found by and started with.
#pragma once

#include <map>
#include <string>

#include "tools/base/text.h"

namespace jitagent::record {

// Searches PATH unless the name has a slash. Empty when there is no such program.
std::string find_program(const std::string& name);

class Environment {
 public:
  Environment() = default;
  explicit Environment(const Strings& assignments);
  static Environment current();

  // Empty for a variable that is not set.
  std::string get(const std::string& name) const;
  void set(const std::string& name, const std::string& value) { values_[name] = value; }
  void unset(const std::string& name) { values_.erase(name); }
  Strings assignments() const;

 private:
  std::map<std::string, std::string> values_;
};

}  // namespace jitagent::record
