// Adds rows to a profile's tables, each only once.
#pragma once

#include <string>
#include <string_view>

#include "tools/profile/profile.h"
#include "tools/profile/row_index.h"
#include "tools/profile/stack_index.h"

namespace jitagent::profile {

class Interner {
 public:
  explicit Interner(Profile& profile);

  ImageId image(const Image& image);
  FileId file(std::string_view path);  // kNone for an empty path
  FunctionId function(std::string name, ImageId image);
  SymbolId symbol(const Symbol& symbol) { return symbols_.intern(symbol); }
  FrameId frame(const Frame& frame) { return frames_.intern(frame); }
  StackId stack(StackId caller, FrameId frame) { return stacks_.intern(caller, frame); }

  Profile& profile() { return profile_; }

 private:
  struct Traits {
    static uint64_t hash(const Image& image);
    static uint64_t hash(const std::string& text);
    static uint64_t hash(const Function& function);
    static uint64_t hash(const Symbol& symbol);
    static uint64_t hash(const Frame& frame);
    static bool same(const Image& a, const Image& b);
    static bool same(const Function& a, const Function& b);
    static bool same(const Symbol& a, const Symbol& b);
    template <typename Row>
    static bool same(const Row& a, const Row& b) {
      return a == b;
    }
  };

  Profile& profile_;
  RowIndex<ImageId, Image, Traits> images_;
  RowIndex<FileId, std::string, Traits> files_;
  RowIndex<FunctionId, Function, Traits> functions_;
  RowIndex<SymbolId, Symbol, Traits> symbols_;
  RowIndex<FrameId, Frame, Traits> frames_;
  StackIndex stacks_;
};

}  // namespace jitagent::profile
