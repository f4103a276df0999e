// The launch, and what makes it cheap.
//
// Each thread remembers what it decided for each form of call; see Form.h. A
// repeated launch then checks only what addresses can change, patches a ready
// parameter block, and neither locks nor allocates.
// Until its class is tuned, it is also counted; see Account.h.

#include "runtime/device/Geometry.h"
#include "runtime/device/RecordedWork.h"
#include "runtime/device/StreamState.h"
#include "runtime/kernel/Fit.h"
#include "runtime/kernel/Form.h"
#include "runtime/kernel/Packing.h"
#include "runtime/support/PerThread.h"
#include "runtime/tuner/Account.h"
#include "runtime/tuner/Audit.h"
#include "runtime/tuner/Settings.h"
#include "runtime/tuner/VariantContest.h"

#include <cstring>

namespace dspk {

using namespace detail;

namespace {

struct Decision {
  /// An argument that the caller gave.
  struct Slot {
    /// Among the caller's arguments.
    size_t position = 0;
    const ArgumentInfo *info = nullptr;
    ElementType type = ElementType::F32;
    /// Of its address or value in the block, unless the code has no use for it.
    std::optional<uint16_t> offset;
    /// For an array, in bytes.
    Extent extent;
  };

  const VariantInfo *variant = nullptr;
  /// Null if there is nothing to run.
  const driver::Program *program = nullptr;
  Dispatch dispatch;
  std::vector<std::byte> parameters;
  std::vector<Slot> arrays;
  std::vector<Slot> values;
  /// Null unless the class is waiting to be tuned.
  std::shared_ptr<Account> account;
  /// If there are any, the launch is another one, on these copies.
  std::vector<Packed> packing;
};

struct ThreadMemory {
  uint64_t generation = 0;
  ByForm<Decision> decisions;
  /// Kept for its capacity.
  Form form;
};

} // namespace

/// The checks that the form decides.
static void checkArrayForm(const View &array, const ArgumentInfo &info,
                           const DeviceState &device) {
  if (&stateOf(array.device()) != &device)
    reject("{} is on {}, but the stream is on {}; copy it there, as with "
           "Array::copyOf",
           info.name, array.device().name(), device.info.name);
  size_t alignment = sizeOf(array.type()) / (isComplex(array.type()) ? 2 : 1);
  if (!array.empty() && addressOf(array) % alignment != 0)
    reject("{} is not aligned to the {} bytes that {} needs", info.name,
           alignment, toString(array.type()));
  if (info.access == Access::In)
    return;
  if (array.isReadOnly())
    reject("{} is written, but its view is read-only", info.name);
  if (mayOverlapItself(array))
    reject("{} is written, but overlaps itself: its shape is {} and its "
           "strides are {}",
           info.name, toString(array.shape()), toString(array.strides()));
}

/// The checks that it does not.
static void checkAddresses(const Decision &decision, Arguments arguments) {
  auto arrayOf = [&](const Decision::Slot &slot) -> const View & {
    return std::get<View>(arguments[slot.position].value());
  };
  for (const Decision::Slot &slot : decision.arrays) {
    const View &array = arrayOf(slot);
    if (isDangling(array))
      reject("{} belongs to a buffer that has been destroyed", slot.info->name);
    if (!array.address() && slot.extent.size() != 0)
      reject("{} is a null pointer", slot.info->name);
    if (slot.info->access == Access::In)
      continue;
    for (const Decision::Slot &other : decision.arrays) {
      auto distance =
          static_cast<int64_t>(addressOf(arrayOf(other)) - addressOf(array));
      if (&other != &slot && distance < slot.extent.end - other.extent.begin &&
          distance > slot.extent.begin - other.extent.end &&
          mayOverlap(array, arrayOf(other)))
        reject("{} is written, but overlaps {}; give it memory of its own",
               slot.info->name, other.info->name);
    }
  }
}

static void checkCall(const Call &call, Arguments arguments,
                      const DeviceState &device, Decision &decision) {
  for (size_t i = 0; i < call.argumentCount(); ++i) {
    if (!call.given[i])
      continue;
    Decision::Slot slot{
        .position = static_cast<size_t>(call.given[i] - arguments.data()),
        .info = &call.kernel.signature.arguments[i],
        .type = call.typeOf(i)};
    if (const View *array = call.array(i)) {
      checkArrayForm(*array, *slot.info, device);
      int64_t bytes = sizeOf(slot.type);
      slot.extent = {extentOf(*array).begin * bytes,
                     extentOf(*array).end * bytes};
      decision.arrays.push_back(slot);
    } else {
      // Now, or the tuner would blame its candidates for a bad value.
      std::array<std::byte, sizeOf(ElementType::C128)> unused;
      encodeValue(call.given[i]->value(), slot.type, slot.info->name,
                  unused.data());
      decision.values.push_back(slot);
    }
  }
  checkAddresses(decision, arguments);
}

/// Loads the first of `fits` that the device accepts.
static const Fit &loadFirst(const KernelState &kernel, DeviceState &device,
                            std::span<const Fit> fits) {
  for (const Fit &fit : fits.first(fits.size() - 1)) {
    try {
      if (fit.blocks != 0)
        kernel.program(device, fit.variant);
      return fit;
    } catch (const Error &error) {
      if (error.code() != ErrorCode::Unsupported &&
          error.code() != ErrorCode::DeviceFailure)
        throw;
      log(LogLevel::Warning, "{} on {}: passing over {}: {}",
          kernel.signature.name, device.info.name, kernel.label(fit.variant),
          error.what());
    }
  }
  return fits.back();
}

static Decision decide(const Kernel &handle, Stream &stream,
                       Arguments arguments) {
  const KernelState &kernel = stateOf(handle);
  DeviceState &device = stateOf(stream).device;
  Call call(handle, arguments);
  Decision decision;
  checkCall(call, arguments, device, decision);

  std::vector<Fit> fits = fitVariants(call, device);
  Audit *audit = Audit::current();
  if (!audit && !stateOf(stream).recording() &&
      kernel.isGeneral(fits.front().variant))
    decision.packing =
        planPacking(handle, call, arguments, device, fits.front());
  if (!decision.packing.empty())
    return decision;
  if (audit)
    audit->rank(kernel, fits);
  else
    decision.account = rankByTuning(handle, call, stream, fits);
  const Fit &fit = loadFirst(kernel, device, fits);
  if (audit && fit.blocks != 0)
    audit->noteLaunch(kernel, fit.variant);
  decision.variant = &kernel.variants[fit.variant];
  decision.dispatch = fit.dispatch;
  decision.parameters = encodeParameters(call, fit);
  if (fit.blocks != 0)
    decision.program = &kernel.program(device, fit.variant);

  for (const schema::Parameter *parameter :
       *kernel.compiled[fit.variant]->parameters()) {
    bool isAddress = parameter->kind() == schema::ParameterKind::Address;
    if (isAddress || parameter->kind() == schema::ParameterKind::Value)
      for (Decision::Slot &slot : isAddress ? decision.arrays : decision.values)
        if (slot.info == &kernel.signature.arguments[parameter->index()])
          slot.offset = parameter->offset();
  }
  return decision;
}

/// Whether a launch, or the preparation of one, should tune its class now.
enum class Urgency { WhenRepaid, AtOnce };

static bool isTrialDue(const Decision &decision, StreamState &queue,
                       Urgency urgency) {
  Account *account = decision.account.get();
  return account && (urgency == Urgency::AtOnce || account->wantsReview()) &&
         !queue.recording() &&
         (urgency == Urgency::AtOnce || account->review(queue.device));
}

/// Checks the call in full. The result lasts until this thread's next call.
static const Decision &decisionFor(const Kernel &handle, Stream &stream,
                                   Arguments arguments, Urgency urgency) {
  auto &memory = perThread<ThreadMemory>();
  StreamState &queue = stateOf(stream);
  queue.device.checkUsable();

  Form &form = memory.form;
  findForm(handle, queue.device.handle(), arguments, form);
  form.push_back(static_cast<uint64_t>(tuningMode()) << 1 | !queue.recording());

  uint64_t generation = tuningGeneration();
  if (std::exchange(memory.generation, generation) != generation ||
      memory.decisions.size() > kMaxForms || Audit::current())
    memory.decisions.clear();
  if (auto found = memory.decisions.find(form);
      found != memory.decisions.end()) {
    if (!isTrialDue(found->second, queue, urgency)) {
      checkAddresses(found->second, arguments);
      return found->second;
    }
    memory.decisions.erase(found);
  }

  std::optional<TuningAtOnce> atOnce;
  if (urgency == Urgency::AtOnce && !queue.recording())
    atOnce.emplace();
  Decision decision = decide(handle, stream, arguments);
  return memory.decisions.emplace(form, std::move(decision)).first->second;
}

/// The same launch, for a recording, which keeps its memory alive.
static std::function<void(Stream &)> repeatable(const Kernel &kernel,
                                                Arguments arguments) {
  auto names = std::make_shared<std::deque<std::string>>();
  std::vector<Argument> copies;
  for (const Argument &argument : arguments) {
    std::string_view name = names->emplace_back(argument.name());
    std::visit(
        [&]<typename T>(T value) {
          if constexpr (std::is_same_v<T, View>)
            Internals::block(value) = nullptr;
          copies.emplace_back(name, value);
        },
        argument.value());
  }
  return [kernel, names, copies](Stream &stream) {
    kernel.launch(stream, copies);
  };
}

/// Calls `run` with the arguments that are really launched, and what was
/// decided for them.
template <typename Run>
static const VariantInfo &withDecision(const Kernel &handle, Stream &stream,
                                       Arguments arguments, Urgency urgency,
                                       Run run) {
  return *blaming(handle.name(), [&] {
    const Decision &decision = decisionFor(handle, stream, arguments, urgency);
    if (decision.packing.empty())
      return run(decision, arguments);
    const VariantInfo *variant = nullptr;
    // The next decision may displace this one.
    std::vector packing = decision.packing;
    launchPacked(stream, arguments, packing, [&](Arguments packed) {
      variant = run(decisionFor(handle, stream, packed, urgency), packed);
    });
    return variant;
  });
}

const VariantInfo &Kernel::prepare(Stream &stream, Arguments arguments) const {
  return withDecision(
      *this, stream, arguments, Urgency::AtOnce,
      [](const Decision &decision, Arguments) { return decision.variant; });
}

const VariantInfo &Kernel::launch(Stream &stream, Arguments arguments) const {
  return withDecision(
      *this, stream, arguments, Urgency::WhenRepaid,
      [&](const Decision &decision, Arguments arguments) {
        if (!decision.program)
          return decision.variant;

        StreamState &queue = stateOf(stream);
        alignas(std::max_align_t)
            std::array<std::byte, driver::kMaxParameterBytes>
                block;
        std::ranges::copy(decision.parameters, block.begin());
        for (const Decision::Slot &slot : decision.values)
          if (slot.offset)
            encodeValue(arguments[slot.position].value(), slot.type,
                        slot.info->name, &block[*slot.offset]);
        for (const Decision::Slot &slot : decision.arrays) {
          const View &array = std::get<View>(arguments[slot.position].value());
          driver::Address address = addressOf(array);
          if (slot.offset)
            std::memcpy(&block[*slot.offset], &address, sizeof(address));
          queue.use(array);
        }

        auto submit = [&] {
          decision.dispatch.submit(stream, decision.program,
                                   {block.data(), decision.parameters.size()});
        };
        if (RecordedWorkState *recording = queue.recording()) {
          recording->dependencies.insert(state);
          size_t first = recording->commands.size();
          submit();
          if (decision.account)
            recording->untuned[first] = {decision.account,
                                         repeatable(*this, arguments),
                                         recording->commands.size() - first};
        } else {
          Metered::run(decision.account, queue, submit);
        }
        return decision.variant;
      });
}

} // namespace dspk
