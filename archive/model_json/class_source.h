// Gives a module of model.json, which has bare functions and no class, the source of a class. The
// rest of Sconce, and any PyTorch that gets a converted copy, then sees an ordinary archive.
#ifndef SCONCE_ARCHIVE_MODEL_JSON_CLASS_SOURCE_H_
#define SCONCE_ARCHIVE_MODEL_JSON_CLASS_SOURCE_H_

#include <string>
#include <string_view>
#include <vector>

#include "sconce/ir/type.h"

namespace sconce::archive::model_json {

struct Member {
  ir::Field field;
  std::string type;  // As source text.
};

// The class of the module with this number, and its file's path under code/.
std::string class_name(size_t number);
std::string class_file(size_t number);

std::string class_source(const std::vector<Member>& members, std::string_view functions);

// Replaces the forms that later releases dropped with today's.
void respell(std::string& source);

}  // namespace sconce::archive::model_json

#endif  // SCONCE_ARCHIVE_MODEL_JSON_CLASS_SOURCE_H_
