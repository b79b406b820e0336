#include "sconce/archive/read.h"

#include <charconv>
#include <utility>

#include "sconce/archive/arrays/array_files.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/identify.h"
#include "sconce/archive/model_json/reader.h"
#include "sconce/archive/values/decoder.h"
#include "sconce/archive/values/legacy_stream.h"
#include "sconce/devices/status.h"
#include "sconce/ir/script/compiler.h"

namespace sconce::archive {
namespace {

using Source = std::shared_ptr<const ByteSource>;

std::string_view name_of(Format format) {
  constexpr std::string_view kNames[] = {
      "TorchScript archive",
      "TorchScript archive for the lite interpreter",
      "TorchScript archive of PyTorch 1.0 to 1.2 (model.json)",
      "TorchScript flatbuffer for the lite interpreter",
      "torch.export program (.pt2)",
      "torch.save checkpoint (zip)",
      "torch.save checkpoint (legacy)",
      "NumPy array",
      "safetensors file",
  };
  return kNames[static_cast<size_t>(format)];
}

bool is_program(Format format) { return format < Format::kZipCheckpoint; }

// The others are younger than any change to an operator's meaning.
bool has_version(Format format) {
  return is_program(format) && format != Format::kFlatbuffer && format != Format::kExported;
}

absl::Status left_out(Format format) {
  return unimplemented(
      "this is a ", name_of(format),
      ", and this build leaves that reader out. Turn it into a TorchScript archive with `sconce "
      "convert`, or list such a file among the build's archives");
}

absl::StatusOr<int> read_version(ZipReader& zip) {
  const bool has_moved = zip.find(".data/version") != nullptr;
  SCONCE_ASSIGN_OR_RETURN(const std::string text,
                          zip.read(has_moved ? ".data/version" : "version"));
  int version = 0;
  std::from_chars(text.data(), text.data() + text.size(), version);
  if (version < 1) return data_loss("the version record is damaged: it holds ", printable(text));
  return version;
}

// Reads <stem>.pkl, whose storages are under <stem>/.
absl::StatusOr<Value> read_pickle(ZipReader& zip, std::string_view stem, ir::Compiler* compiler,
                                  const Limits& limits, Transcript* transcript = nullptr) {
  const std::string name = concat(stem, ".pkl");
  SCONCE_ASSIGN_OR_RETURN(const bool swaps, zip.is_big_endian());
  SCONCE_ASSIGN_OR_RETURN(const std::string bytes, zip.read(name));
  absl::StatusOr<Pickle> pickle =
      unpickle(*view_memory(bytes.data(), bytes.size()), 0, zip.limits_for(name, limits),
               {compiler == nullptr ? check_global : check_script_global});
  if (!pickle.ok()) return annotate(pickle.status(), concat(name, ": "));
  const auto find_storage = [&](std::string_view key) { return zip.get(concat(stem, '/', key)); };
  const Pickle& kept = transcript == nullptr ? * pickle : transcript->pickle = *std::move(pickle);
  return decode(kept, {find_storage, compiler, swaps, transcript}, limits);
}

absl::Status refuse_as_program(Format format) {
  if (format == Format::kNpy) {
    return invalid_argument("this is a NumPy array, not a model. Name the model first");
  }
  return invalid_argument(
      "this is a ", name_of(format), ", which holds weights such as a state_dict but no code. ",
      "Save the model with torch.jit.script(model).save(path), or torch.jit.trace, and load that ",
      "file; this one can then supply its weights (bind_weights, --weights)");
}

absl::StatusOr<ir::Program> program_in(const Source& source, const ir::SchemaTable& schemas,
                                       const Limits& limits, const Readers& readers) {
  constexpr int kNewestVersion = 10;
  SCONCE_ASSIGN_OR_RETURN(IdentifiedFile file, identify(source, limits));
  if (!is_program(file.format)) return refuse_as_program(file.format);
  ir::Program program{.format = std::string(name_of(file.format)), .version = kNewestVersion};
  if (file.format == Format::kFlatbuffer) {
    if (readers.flatbuffer == nullptr) return left_out(file.format);
    SCONCE_RETURN_IF_ERROR(readers.flatbuffer(source, schemas, limits, program));
    return program;
  }
  if (file.format == Format::kExported) {
    if (readers.exported == nullptr) return left_out(file.format);
    SCONCE_RETURN_IF_ERROR(readers.exported(file.zip, schemas, limits, program));
    return program;
  }
  SCONCE_ASSIGN_OR_RETURN(program.version, read_version(file.zip));
  if (program.version > kNewestVersion) {
    return unimplemented("the archive has version ", program.version, ", but this Sconce knows ",
                         "only up to ", kNewestVersion, ". Update Sconce");
  }
  SCONCE_ASSIGN_OR_RETURN(program.extra_files, file.zip.read_folder("extra/"));
  if (file.format == Format::kModelJson) {
    SCONCE_RETURN_IF_ERROR(read_model_json(file.zip, schemas, limits, program));
    return program;
  }
  SCONCE_ASSIGN_OR_RETURN(auto sources, file.zip.read_folder("code/", ".py"));
  ir::Compiler compiler(std::move(sources), schemas, program.version, limits.max_code_size);
  SCONCE_ASSIGN_OR_RETURN(const Value constants,
                          read_pickle(file.zip, "constants", &compiler, limits));
  if (!constants.is_tuple()) return data_loss("constants.pkl does not hold a tuple");
  compiler.set_constants({constants.items().begin(), constants.items().end()});
  SCONCE_ASSIGN_OR_RETURN(program.root, read_pickle(file.zip, "data", &compiler, limits));
  if (!program.root.is_object()) return data_loss("data.pkl does not hold a module");
  SCONCE_ASSIGN_OR_RETURN(const std::shared_ptr<ir::Code> code,
                          compiler.compile({constants.items().begin(), constants.items().end()}));
  if (readers.source_maps != nullptr) readers.source_maps(file.zip, limits, *code);
  program.code = code;
  return program;
}

absl::StatusOr<Value> value_in(const Source& source, const Limits& limits, Transcript* transcript) {
  SCONCE_ASSIGN_OR_RETURN(IdentifiedFile file, identify(source, limits));
  switch (file.format) {
    case Format::kZipCheckpoint:
      return read_pickle(file.zip, "data", nullptr, limits, transcript);
    case Format::kLegacyCheckpoint:
      return read_legacy_stream(source, limits, transcript);
    case Format::kNpy:
      return read_npy(source, limits);
    case Format::kSafetensors:
      return read_safetensors(source, limits);
    case Format::kTorchScript:
    case Format::kLiteInterpreter:
    case Format::kModelJson:
    case Format::kFlatbuffer:
    case Format::kExported:
      break;
  }
  return invalid_argument("this is a ", name_of(file.format), ", which holds a model and not a ",
                          "plain value. Load it as a model, or save the value with torch.save");
}

absl::StatusOr<FormatDescription> description_of(const Source& source, const Limits& limits) {
  SCONCE_ASSIGN_OR_RETURN(IdentifiedFile file, identify(source, limits));
  FormatDescription description{std::string(name_of(file.format)), is_program(file.format)};
  if (has_version(file.format) ||
      (!description.is_program && file.zip.find("version") != nullptr)) {
    SCONCE_ASSIGN_OR_RETURN(description.version, read_version(file.zip));
  }
  return description;
}

template <typename Read>
auto naming_source(const Source& source, Read read) -> decltype(read()) {
  SCONCE_REQUIRE(source != nullptr, "the source to read from is null");
  auto result = read();
  if (!result.ok()) return annotate(result.status(), concat(source->name(), ": "));
  return result;
}

}  // namespace

// The linker prefers the definition in //archive/model_json.
[[gnu::weak]] absl::Status read_model_json(ZipReader&, const ir::SchemaTable&, const Limits&,
                                           ir::Program&) {
  return unimplemented(
      "this is a model.json archive of PyTorch 1.0 to 1.2, and this build leaves that reader out. "
      "Update the file with `sconce convert`, or link //runtime instead of //runtime:embedded");
}

absl::StatusOr<ir::Program> read_program(const Source& source, const ir::SchemaTable& schemas,
                                         const Limits& limits, const Readers& readers) {
  return naming_source(source, [&] { return program_in(source, schemas, limits, readers); });
}

absl::StatusOr<Value> read_value(const Source& source, const Limits& limits,
                                 Transcript* transcript) {
  return naming_source(source, [&] { return value_in(source, limits, transcript); });
}

absl::StatusOr<FormatDescription> describe_format(const Source& source, const Limits& limits) {
  return naming_source(source, [&] { return description_of(source, limits); });
}

}  // namespace sconce::archive
