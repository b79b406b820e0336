// The modules that hold a program's weights, which the file names only by dotted paths.
#ifndef SCONCE_ARCHIVE_EXPORTED_MODULE_TREE_H_
#define SCONCE_ARCHIVE_EXPORTED_MODULE_TREE_H_

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "sconce/archive/exported/code_writer.h"
#include "sconce/ir/script/compiler.h"
#include "sconce/ir/type.h"

namespace sconce::archive::exported {

inline constexpr std::string_view kCodeFile = "__torch__/exported.py";
inline constexpr std::string_view kCodePrefix = "__torch__.exported.";

class ModuleTree {
 public:
  // Returns a variable of `forward` that holds the tensor.
  std::string add(std::string_view path, ir::Field::Role role, const Tensor& tensor,
                  CodeWriter& code);

  // A class for each module. The root's comes last, so that its method can follow.
  std::string declarations() const;

  absl::StatusOr<Value> instantiate(ir::Compiler& compiler) const;

 private:
  struct Member {
    ir::Field field;
    Tensor tensor;
    size_t module = 0;  // In modules_, unless it is a tensor.
    std::string variable;
  };
  struct Module {
    std::vector<Member> members;
    std::map<std::string, size_t, std::less<>> positions;
  };

  std::vector<Module> modules_ = {{}};  // Each comes before those inside it.
};

}  // namespace sconce::archive::exported

#endif  // SCONCE_ARCHIVE_EXPORTED_MODULE_TREE_H_
