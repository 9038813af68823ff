#pragma once

#include <sqlite3.h>

#include <cstdint>
#include <string>

namespace runsdk::internal::db {

// SQLite's default VFS in this program. Its only file is the database, whose pages the host has.
class HostFile {
 public:
  // Reads a seed for SQLite's random numbers, so it must be made before the program is locked in.
  HostFile();
  HostFile(const HostFile&) = delete;
  HostFile& operator=(const HostFile&) = delete;

  // Reads and writes reach the host only from Connect until Disconnect.
  void Connect(uint32_t page_count);
  void Disconnect() { is_connected_ = false; }

  // These return SQLite's result codes.
  int Read(char* bytes, int64_t size, int64_t offset);
  int Write(const char* bytes, int64_t size, int64_t offset);

  int64_t size() const;
  const std::string& seed() const { return seed_; }

 private:
  sqlite3_vfs vfs_{};
  std::string seed_;
  uint32_t page_count_ = 0;
  bool is_connected_ = false;
  std::string page_;
};

}  // namespace runsdk::internal::db
