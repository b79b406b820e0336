#include "sconce/archive/identify.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "sconce/archive/arrays/array_files.h"
#include "sconce/archive/bytes.h"
#include "sconce/archive/zip/zip_format.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

constexpr std::string_view kScriptIt =
    "Save the model with torch.jit.script(model).save(path), or torch.jit.trace, and use that file";
constexpr std::string_view kUnpackIt = "Unpack it and use the file inside";

absl::Status near_miss(std::string_view what, std::string_view cure) {
  return invalid_argument("this is ", what, ". ", cure);
}

bool has_at(std::string_view head, size_t offset, std::string_view mark) {
  return offset <= head.size() && head.substr(offset).starts_with(mark);
}

bool is_pickle(std::string_view head) {
  return head.size() >= 2 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5;
}

bool is_legacy_checkpoint(std::string_view head) {
  constexpr std::string_view kMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  // From protocol 4 on, a frame of nine bytes comes first.
  return is_pickle(head) && (has_at(head, 2, kMagic) || has_at(head, 11, kMagic));
}

// A length of 64 bits that fits in 32, and then JSON.
bool is_safetensors(std::string_view head) {
  return has_at(head, 4, std::string_view("\0\0\0\0{", 5));
}

// A protobuf whose first field is a small version, followed by a tag of another field of a model.
bool is_onnx(std::string_view head) {
  constexpr std::string_view kNextTags = "\x12\x1a\x22\x28\x32\x3a\x42";
  return head.size() > 2 && head[0] == '\x08' && head[1] > 0 && head[1] < 32 &&
         kNextTags.find(head[2]) != std::string_view::npos;
}

bool is_html(std::string_view head) {
  std::string lower(head);
  for (char& letter : lower) letter = static_cast<char>(letter | 0x20);
  return lower.find("<html") != std::string::npos || lower.find("<!doctype html") != lower.npos;
}

absl::Status explain_unknown(std::string_view head) {
  constexpr struct {
    size_t offset;
    std::string_view mark, what, cure;
  } kMarks[] = {
      {4, "ET12", "an ExecuTorch program", kScriptIt},
      {4, "TFL3", "a TensorFlow Lite model", kScriptIt},
      {0, "GGUF", "a GGUF model", kScriptIt},
      {0, "\x89HDF", "an HDF5 file", kScriptIt},
      {0, "PYTORCH1", "a container of the PyTorch 1.0 preview", kScriptIt},
      {0, "version https://git-lfs", "a Git LFS pointer, not the file that it stands for",
       "Run `git lfs pull`, or download the file itself"},
      {0, "\x1f\x8b", "a gzip file", kUnpackIt},
      {0, "BZh", "a bzip2 file", kUnpackIt},
      {1, "7zXZ", "an xz file", kUnpackIt},
      {0, "\x28\xb5\x2f\xfd", "a Zstandard file", kUnpackIt},
      {0, "7z\xbc\xaf", "a 7z archive", kUnpackIt},
      {257, "ustar", "a tar archive",
       "Unpack it; or, if it is a checkpoint from before PyTorch 0.3, save it again with PyTorch"},
  };
  if (head.empty()) return invalid_argument("the file is empty. Download or save it again");
  for (const auto& [offset, mark, what, cure] : kMarks) {
    if (has_at(head, offset, mark)) return near_miss(what, cure);
  }
  if (is_onnx(head)) return near_miss("an ONNX model, not TorchScript", kScriptIt);
  if (is_pickle(head)) return near_miss("a plain Python pickle", "Save it with torch.save");
  if (is_html(head)) {
    return near_miss("an HTML page",
                     "The download probably led to a sign-in or error page; fetch the raw file");
  }
  return invalid_argument(
      "this is not a TorchScript archive, a torch.save checkpoint, a .npy file or safetensors");
}

absl::StatusOr<Format> identify_zip(const ZipReader& zip) {
  const auto has = [&zip](std::string_view name) { return zip.find(name) != nullptr; };
  if (has("archive_format") || has("serialized_exported_program.json")) return Format::kExported;
  if (has(".data/extern_modules")) {
    return near_miss("a torch.package, which needs Python", kScriptIt);
  }
  if (has("model.json") && has("version")) return Format::kModelJson;
  if (has("data.pkl") && has("constants.pkl")) {
    return has("bytecode.pkl") ? Format::kLiteInterpreter : Format::kTorchScript;
  }
  if (has("data.pkl")) return Format::kZipCheckpoint;
  if (has("constants.pkl") || has("attributes.pkl") || has("byteorder")) {
    return data_loss(
        "the archive is damaged: it has some of PyTorch's records but not the main one");
  }
  if (zip.records().empty()) return invalid_argument("this is an empty zip archive");
  const Record& largest =
      *std::max_element(zip.records().begin(), zip.records().end(),
                        [](const Record& a, const Record& b) { return a.size < b.size; });
  const std::string_view kind = largest.name.ends_with(".npy") ? "a NumPy .npz" : "an ordinary zip";
  return near_miss(concat(kind, " archive that holds ", printable(largest.name)), kUnpackIt);
}

}  // namespace

absl::StatusOr<IdentifiedFile> identify(const std::shared_ptr<const ByteSource>& source,
                                        const Limits& limits) {
  constexpr uint64_t kHeadBytes = 512;
  SCONCE_ASSIGN_OR_RETURN(const std::string head,
                          read_range(*source, 0, std::min(kHeadBytes, source->size())));
  if (is_safetensors(head)) return IdentifiedFile{Format::kSafetensors};
  if (is_legacy_checkpoint(head)) return IdentifiedFile{Format::kLegacyCheckpoint};
  if (has_at(head, 4, "PTMF")) return IdentifiedFile{Format::kFlatbuffer};
  if (head.starts_with(kNpyMagic)) return IdentifiedFile{Format::kNpy};
  if (!head.starts_with(zip::kLocalSignature) && !head.starts_with(zip::kEndSignature)) {
    return explain_unknown(head);
  }
  SCONCE_ASSIGN_OR_RETURN(ZipReader zip, ZipReader::open(source, limits));
  SCONCE_ASSIGN_OR_RETURN(const Format format, identify_zip(zip));
  return IdentifiedFile{format, std::move(zip)};
}

}  // namespace sconce::archive
