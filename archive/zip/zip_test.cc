#include <map>
#include <sstream>

#include "gtest/gtest.h"
#include "sconce/archive/zip/zip_reader.h"
#include "sconce/archive/zip/zip_writer.h"
#include "sconce/devices/status.h"

namespace sconce::archive {
namespace {

using Records = std::map<std::string, std::string>;

const Records kRecords = {
    {"data.pkl", "pickle"}, {"data/0", std::string(1000, 'w')}, {"data/1", ""}, {"version", "3\n"}};

std::string zip_of(const Records& records, uint64_t zip64_from = zip::kSeeZip64) {
  std::ostringstream stream;
  EXPECT_TRUE(OutputFile::write(stream, [&](OutputFile& file) {
                ZipWriter writer(file, zip64_from);
                for (const auto& [name, bytes] : records)
                  SCONCE_RETURN_IF_ERROR(writer.add(name, bytes));
                return writer.finish();
              }).ok());
  return stream.str();
}

absl::StatusOr<Records> read_all(const std::string& bytes, const Limits& limits = {}) {
  SCONCE_ASSIGN_OR_RETURN(ZipReader reader,
                          ZipReader::open(view_memory(bytes.data(), bytes.size()), limits));
  Records records;
  for (const Record& record : reader.records()) {
    SCONCE_ASSIGN_OR_RETURN(records[record.name], reader.read(record.name));
  }
  return records;
}

TEST(Zip, ReadsWhatItWritesWithAndWithoutZip64) {
  EXPECT_EQ(read_all(zip_of(kRecords)).value(), kRecords);
  EXPECT_EQ(read_all(zip_of(kRecords, 0)).value(), kRecords);
}

TEST(Zip, AlignsPayloads) { EXPECT_EQ(zip_of(kRecords).find(kRecords.at("data/0")) % 64, 0); }

TEST(Zip, NamesADamagedRecord) {
  std::string bytes = zip_of(kRecords);
  bytes[bytes.find("wwww")] = 'v';
  const absl::Status status = read_all(bytes).status();
  EXPECT_EQ(status.code(), absl::StatusCode::kDataLoss);
  EXPECT_NE(status.message().find("data/0"), std::string::npos) << status;
}

TEST(Zip, RefusesEveryTruncation) {
  const std::string bytes = zip_of(kRecords);
  for (size_t size = 0; size < bytes.size(); ++size)
    EXPECT_FALSE(read_all(bytes.substr(0, size)).ok()) << size;
}

TEST(Zip, BoundsWhatItHoldsInMemory) {
  Limits limits;
  limits.max_metadata_bytes = 900;
  EXPECT_EQ(read_all(zip_of(kRecords), limits).status().code(),
            absl::StatusCode::kResourceExhausted);
}

}  // namespace

}  // namespace sconce::archive
