// Lets Python run one variant of a kernel on memory that it laid out itself.

#include "dspk/Runtime.h"

#include <cstring>
#include <functional>
#include <list>
#include <sys/mman.h>
#include <unistd.h>

using namespace dspk;

namespace {
/// An array or a number. `Argument` in runtime.py mirrors it.
struct RawArgument {
  const char *name;
  /// An element type, or "integer" or "real" for a number.
  const char *type;
  int64_t integer;
  double real;
  /// The whole allocation, which makes the trip to the device and back.
  uint8_t *memory;
  int64_t bytes;
  /// Whether its end, not its start, touches a page that faults.
  bool fenceEnd;
  int64_t offset, rank;
  const int64_t *shape, *strides;
};

/// Host memory between two pages that fault, so that even a stray read whose
/// value goes unused is caught.
class Fenced {
public:
  Fenced(size_t bytes, bool fenceEnd) {
    size_t page = getpagesize(), usable = (bytes + page - 1) / page * page;
    length = usable + 2 * page;
    start =
        mmap(nullptr, length, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
      throw std::bad_alloc();
    data = static_cast<uint8_t *>(start) + page;
    mprotect(data, usable, PROT_READ | PROT_WRITE);
    data += fenceEnd ? usable - bytes : 0;
  }
  Fenced(const Fenced &) = delete;
  Fenced &operator=(const Fenced &) = delete;
  ~Fenced() { munmap(start, length); }

  uint8_t *data;

private:
  void *start;
  size_t length;
};

enum class Status : uint8_t { Done, Refused, Failed };
} // namespace

/// The last call's answer, or its error.
static std::string reply;

static Status guarded(const std::function<void()> &work) try {
  reply.clear();
  work();
  return Status::Done;
} catch (const Error &error) {
  reply = error.what();
  return error.code() == ErrorCode::Unsupported ? Status::Refused
                                                : Status::Failed;
}

/// The only kernel of a pack. The last is kept, with the code it has loaded.
static const Kernel &getKernel(const std::string &path) {
  static std::string loaded;
  static auto *kernel = new std::optional<Kernel>(); // Outlives the drivers.
  if (loaded != path) {
    *kernel = Pack::load(path).kernels().front();
    loaded = path;
  }
  return kernel->value(); // NOLINT(bugprone-unchecked-optional-access)
}

static void launch(const Kernel &kernel, Device device,
                   std::span<const RawArgument> raws) {
  Stream &stream = device.defaultStream();
  std::list<Fenced> fenced;
  std::list<Buffer> buffers;
  std::vector<std::pair<View, View>> copies;
  std::vector<Argument> arguments;
  for (const RawArgument &raw : raws) {
    std::optional<ElementType> type = parseElementType(raw.type);
    if (!type) {
      arguments.push_back(std::strcmp(raw.type, "real") == 0
                              ? Argument(raw.name, raw.real)
                              : Argument(raw.name, raw.integer));
      continue;
    }
    Dims shape(std::span(raw.shape, raw.rank));
    Dims strides(std::span(raw.strides, raw.rank));
    View whole, array;
    if (device.isCpu()) {
      uint8_t *data = fenced.emplace_back(raw.bytes, raw.fenceEnd).data;
      whole = View(data, {raw.bytes});
      array = View(data + raw.offset * sizeOf(*type), *type, shape, strides);
    } else {
      const Buffer &buffer = buffers.emplace_back(stream, raw.bytes);
      whole = buffer.view(ElementType::U8, {raw.bytes});
      array = buffer.view(*type, shape, strides, raw.offset);
    }
    copies.emplace_back(View(raw.memory, {raw.bytes}), whole);
    arguments.emplace_back(raw.name, array);
  }
  for (const auto &[host, remote] : copies)
    stream.copy(host, remote);
  kernel.launch(stream, arguments);
  for (const auto &[host, remote] : copies)
    stream.copy(remote, host);
  stream.synchronize();
}

extern "C" {

const char *getReply() { return reply.c_str(); }

/// Replies with a line for each usable device: its name, its target, and
/// whether it is a real GPU.
Status listDevices() {
  return guarded([] {
    for (const DeviceInfo &info : Device::list())
      if (info.available())
        reply += info.name + "\t" + info.target + "\t" +
                 (info.software || info.driver == "cpu" ? "\n" : "gpus\n");
  });
}

Status checkTarget(const char *device, const char *target) {
  return guarded([&] {
    if (!Device::open(device).supports(target))
      throw Error(ErrorCode::Unsupported, "the device runs other code");
  });
}

/// Replies with a line for each variant: its layout and its schedule.
Status listVariants(const char *pack) {
  return guarded([&] {
    for (const VariantInfo &variant : getKernel(pack).variants())
      reply += variant.layout + "\t" + variant.schedule + "\n";
  });
}

Status launchVariant(const char *pack, int variant, const char *device,
                     const RawArgument *arguments, int count) {
  return guarded([&] {
    launch(getKernel(pack).withVariant(variant), Device::open(device),
           std::span(arguments, count));
  });
}

} // extern "C"
