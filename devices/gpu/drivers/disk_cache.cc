// An entry is its whole key, the binary, and the binary's hash.
#include "sconce/devices/gpu/drivers/disk_cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "sconce/devices/status.h"

namespace sconce::gpu {
namespace {

constexpr size_t kHashDigits = 16;

// FNV-1a, in hexadecimal.
std::string hash_of(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const unsigned char byte : bytes) hash = (hash ^ byte) * 0x100000001b3;
  std::string digits;
  for (; digits.size() < kHashDigits; hash >>= 4) digits += "0123456789abcdef"[hash & 15];
  return digits;
}

// They are the user's alone, since what they hold is run.
void make_folders(const std::string& path) {
  for (size_t end = 0; end != std::string::npos;) {
    end = path.find('/', end + 1);
    mkdir(path.substr(0, end).c_str(), S_IRWXU);
  }
}

std::string read_file(const std::string& path) {
  std::string bytes;
  std::FILE* file = std::fopen(path.c_str(), "rbe");
  if (file == nullptr) return bytes;
  char block[16384];
  while (const size_t count = std::fread(block, 1, sizeof block, file)) bytes.append(block, count);
  std::fclose(file);
  return bytes;
}

}  // namespace

DiskCache DiskCache::from_environment() {
  if (const char* folder = std::getenv("SCONCE_KERNEL_CACHE")) return DiskCache(folder);
  const char* caches = std::getenv("XDG_CACHE_HOME");
  const char* home = std::getenv("HOME");
  const auto is_absolute = [](const char* path) { return path != nullptr && path[0] == '/'; };
  return DiskCache(is_absolute(caches) ? concat(caches, "/sconce/kernels")
                   : is_absolute(home) ? concat(home, "/.cache/sconce/kernels")
                                       : "",
                   /*is_default=*/true);
}

std::string DiskCache::path_of(std::string_view key) const {
  return concat(folder_, '/', hash_of(key));
}

std::optional<std::string> DiskCache::find(std::string_view key) const {
  if (!is_on()) return std::nullopt;
  const std::string entry = read_file(path_of(key));
  if (entry.size() <= key.size() + kHashDigits || !entry.starts_with(key)) return std::nullopt;
  std::string binary = entry.substr(key.size(), entry.size() - key.size() - kHashDigits);
  if (!entry.ends_with(hash_of(binary))) return std::nullopt;
  return binary;
}

void DiskCache::keep(std::string_view key, std::string_view binary) const {
  if (!is_on()) return;
  make_folders(folder_);
  const std::string path = path_of(key);
  std::string draft = path + ".XXXXXX";
  const int file = mkstemp(draft.data());
  if (file < 0) return;
  const std::string entry = concat(key, binary, hash_of(binary));
  const bool is_whole = write(file, entry.data(), entry.size()) == std::ssize(entry);
  if (close(file) != 0 || !is_whole || std::rename(draft.c_str(), path.c_str()) != 0) {
    unlink(draft.c_str());
  }
}

}  // namespace sconce::gpu
