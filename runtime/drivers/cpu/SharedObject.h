// Loading a shared object from memory.

#ifndef DSPK_RUNTIME_DRIVERS_CPU_SHARED_OBJECT_H
#define DSPK_RUNTIME_DRIVERS_CPU_SHARED_OBJECT_H

#include <cstddef>
#include <span>
#include <string>

namespace dspk::cpu {

class SharedObject {
public:
  /// `name` shows in /proc/PID/maps and in profiles. With DSPK_CODE_DIR set,
  /// it loads from a file that it leaves there.
  SharedObject(std::span<const std::byte> image, const std::string &name);
  SharedObject(const SharedObject &) = delete;
  ~SharedObject();

  /// Throws if there is none.
  void *symbol(const std::string &name) const;

private:
  void *handle = nullptr;
};

} // namespace dspk::cpu

#endif // DSPK_RUNTIME_DRIVERS_CPU_SHARED_OBJECT_H
