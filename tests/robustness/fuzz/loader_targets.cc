#include "absl/strings/str_split.h"
#include "sconce/archive/read.h"
#include "sconce/devices/status.h"
#include "sconce/devices/tensors/tensor_encoding.h"
#include "sconce/ir/containers.h"
#include "sconce/ir/passes/effects.h"
#include "sconce/ir/passes/remap_devices.h"
#include "sconce/ir/passes/value_walk.h"
#include "sconce/ir/printer/saved_sources.h"
#include "sconce/ir/script/compiler.h"
#include "sconce/tests/robustness/archives.h"
#include "sconce/tests/robustness/fuzz/targets.h"

namespace sconce::test {
namespace {

// Small, so that a slow input is a finding.
constexpr archive::Limits kLimits = {.max_records = 1 << 10,
                                     .max_metadata_bytes = 1 << 20,
                                     .max_values = 1 << 16,
                                     .max_unshared_values = 1 << 18,
                                     .max_code_size = 1 << 18};
constexpr size_t kMostBytesRead = size_t{1} << 20;

absl::Status read_tensor(const Value& value, const ir::Site&) {
  if (!value.is_tensor()) return absl::OkStatus();
  absl::Status status;
  replace_storages(value.as_tensor(), [&status](const Ref<Storage>& storage) {
    if (!storage->device().is_meta() && storage->size() <= kMostBytesRead) {
      std::vector<char> bytes(storage->size());
      status.Update(storage->read(0, bytes.data(), bytes.size()));
    }
    return storage;
  });
  return status;
}

// All that is done to a program short of running it.
absl::Status use(const ir::Program& program, const ir::SchemaTable& schemas) {
  SCONCE_RETURN_IF_ERROR(ir::walk_program(program, read_tensor));
  for (const ir::Function& function : program.code->functions) to_string(*program.code, function);
  for (const ir::Function& function : program.code->functions) {
    if (program.code->origin_of) program.code->origin_of(function.file, 8);
  }
  ir::find_written_tensors(program);
  SCONCE_ASSIGN_OR_RETURN(const ir::Remapped remapped,
                          ir::remap_devices(program, {.device = Device::meta()}, schemas));
  return ir::saved_sources(remapped.program, schemas).status();
}

}  // namespace

std::string file_of(std::string_view input) {
  if (!input.starts_with(kRecordMark)) return std::string(input);
  std::map<std::string, std::string> records;
  for (const absl::string_view record :
       absl::StrSplit(to_absl(input), to_absl(kRecordMark), absl::SkipEmpty())) {
    records.insert(
        std::pair<std::string, std::string>(absl::StrSplit(record, absl::MaxSplits('\n', 1))));
  }
  return zip_of(records);
}

absl::Status fuzz_file(std::string_view input, const ir::SchemaTable& schemas) {
  const std::string file = file_of(input);
  const std::shared_ptr<const ByteSource> source = view_memory(file.data(), file.size());
  SCONCE_ASSIGN_OR_RETURN(const archive::FormatDescription format,
                          archive::describe_format(source, kLimits));
  if (format.is_program) {
    SCONCE_ASSIGN_OR_RETURN(
        const ir::Program program,
        archive::read_program(source, schemas, kLimits, archive::all_readers()));
    return use(program, schemas);
  }
  SCONCE_ASSIGN_OR_RETURN(const Value value, archive::read_value(source, kLimits));
  to_string(value);
  return ir::ValueVisitor().walk(value, {}, read_tensor);
}

absl::Status fuzz_script(std::string_view source, const ir::SchemaTable& schemas) {
  constexpr std::string_view kClass = "class ";
  ir::Program program{.version = 1 + static_cast<int>(source.size() % 10)};
  ir::Compiler compiler({{"__torch__.py", std::string(source)}}, schemas, program.version,
                        kLimits.max_code_size);
  SCONCE_ASSIGN_OR_RETURN(const Tensor number, Tensor::full({}, 2.5));
  const std::vector<Value> constants(16, number);
  compiler.set_constants(constants);
  for (size_t at = source.find(kClass); at != source.npos; at = source.find(kClass, at + 1)) {
    const std::string_view name = source.substr(at + kClass.size());
    SCONCE_ASSIGN_OR_RETURN(
        const ir::TypePtr type,
        compiler.parse_type(concat("__torch__.", name.substr(0, name.find_first_of("(:")))));
    if (type->kind == ir::TypeKind::kClass) program.root = ir::make_object(type);
  }
  SCONCE_REQUIRE(program.root.is_object(), "the source has no class");
  SCONCE_ASSIGN_OR_RETURN(program.code, compiler.compile(constants));
  return use(program, schemas);
}

}  // namespace sconce::test
