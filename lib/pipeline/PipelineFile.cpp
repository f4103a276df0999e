// Pipelines as JSON. Each stage lists its fields once, for reading and writing.

#include "dspk/Pipeline.h"

#include "lib/io/Json.h"
#include "lib/io/OutputFile.h"
#include "lib/pipeline/Step.h"
#include "runtime/support/Files.h"
#include "runtime/support/Text.h"

#include <set>

namespace dspk::pipeline {
namespace {

using dspk::detail::fail;
using dspk::detail::reject;
using io::detail::Json;

constexpr std::string_view kFormat = "dspk-pipeline";
/// A new stage or setting keeps the version, since a reader that does not know
/// it refuses it by name.
constexpr int kVersion = 1;
/// Holds a dense whitening matrix of 4096 channels.
constexpr dspk::detail::FileLimit kFileLimit = {"a pipeline", 512};

// The names of each enumeration's values, in its order.
using Names = std::vector<std::string_view>;
Names namesOf(signal::BandType) {
  return {"lowpass", "highpass", "bandpass", "bandstop"};
}
Names namesOf(Phase) { return {"zero", "causal", "causal_steady"}; }
Names namesOf(Ends) { return {"nearest", "zero"}; }
Names namesOf(Part) {
  return {"magnitude", "power", "real", "imaginary", "both"};
}
Names namesOf(Family) { return {"butterworth", "bessel", "chebyshev"}; }
Names namesOf(signal::ReferenceStatistic) {
  return {"average", "median", "lower_median"};
}
Names namesOf(signal::Statistic) {
  return {"mean", "rms", "min", "max", "median"};
}

/// In the order of Stage's alternatives.
constexpr std::string_view kStageNames[] = {
    "filter", "notch",    "sos",    "fir",   "align",  "reference",  "whiten",
    "matrix", "resample", "moving", "scale", "bridge", "to_complex", "to_real"};
static_assert(std::size(kStageNames) == std::variant_size_v<Stage>);

size_t indexOf(const Json &json, std::span<const std::string_view> names) {
  auto found = std::ranges::find(
      names, json.is_string() ? json.get_ref<const std::string &>() : "");
  if (found == names.end())
    reject("{} is not one of {}", json.dump(), dspk::detail::join(names));
  return found - names.begin();
}

/// The JSON form of a field's type.
template <typename T>
struct Codec {
  static Json write(const T &value) {
    if constexpr (std::is_enum_v<T>)
      return namesOf(value).at(static_cast<size_t>(value));
    else
      return value;
  }

  static T read(const Json &json) {
    if constexpr (std::is_enum_v<T>) {
      return static_cast<T>(indexOf(json, namesOf(T())));
    } else {
      bool isRight = std::is_same_v<T, bool> ? json.is_boolean()
                     : std::is_integral_v<T>
                         ? json.is_number_integer() && json == json.get<T>()
                         : json.is_number();
      if (!isRight)
        reject("{:.40} is not {}", json.dump(),
               std::is_same_v<T, bool> ? "true or false"
               : std::is_integral_v<T> ? "a whole number"
                                       : "a number");
      return json.get<T>();
    }
  }
};

template <typename T>
struct Codec<std::optional<T>> {
  static Json write(const std::optional<T> &value) {
    return value ? Codec<T>::write(*value) : Json();
  }
  static std::optional<T> read(const Json &json) {
    return json.is_null() ? std::nullopt : std::optional(Codec<T>::read(json));
  }
};

template <typename T>
struct Codec<std::vector<T>> {
  static Json write(const std::vector<T> &values) {
    Json list = Json::array();
    for (const T &value : values)
      list.push_back(Codec<T>::write(value));
    return list;
  }
  static std::vector<T> read(const Json &json) {
    if (!json.is_array())
      reject("{:.40} is not a list", json.dump());
    std::vector<T> values;
    for (const Json &item : json)
      values.push_back(Codec<T>::read(item));
    return values;
  }
};

template <>
struct Codec<ElementType> {
  static Json write(ElementType type) { return io::dtypeName(type); }
  static ElementType read(const Json &json) {
    constexpr std::string_view kNames[] = {"float32", "float64"};
    return io::parseDtype(kNames[indexOf(json, kNames)]);
  }
};

template <>
struct Codec<signal::Section> {
  static Json write(const signal::Section &section) {
    const auto &[b, a] = section;
    return {b[0], b[1], b[2], a[0], a[1], a[2]};
  }
  static signal::Section read(const Json &json) {
    std::vector row = Codec<std::vector<double>>::read(json);
    if (row.size() != 6)
      reject("a section has 6 coefficients, not {}", row.size());
    return {{row[0], row[1], row[2]}, {row[3], row[4], row[5]}};
  }
};

enum Presence { Optional, Required };

class FieldWriter {
public:
  explicit FieldWriter(Json &object) : object(object) {}

  /// Defaults are written too, so that a file means the same if they change.
  template <typename T>
  void operator()(const char *key, const T &value, Presence need = Optional) {
    Json json = Codec<T>::write(value);
    if (need == Required || !json.empty())
      object[key] = std::move(json);
  }

private:
  Json &object;
};

class FieldReader {
public:
  FieldReader(const Json &object, std::set<std::string_view> known)
      : object(object), known(std::move(known)) {}

  template <typename T>
  void operator()(const char *key, T &value, Presence need = Optional) try {
    known.insert(key);
    if (object.contains(key))
      value = Codec<T>::read(object[key]);
    else if (need == Required)
      reject("it is missing");
  } catch (const Error &error) {
    reject("'{}': {}", key, error.what());
  }

  /// A misspelt setting must not be ignored.
  void rejectOthers() const {
    for (const auto &item : object.items())
      if (!known.contains(item.key()))
        reject("'{}' is not one of {}", item.key(), dspk::detail::join(known));
  }

private:
  const Json &object;
  std::set<std::string_view> known;
};

void visitFields(Filter &stage, auto &field) {
  field("band", stage.band, Required);
  field("edges", stage.edges, Required);
  field("order", stage.order);
  field("phase", stage.phase);
  field("family", stage.family);
  if (stage.family == Family::Chebyshev)
    field("ripple", stage.ripple);
}
void visitFields(Notch &stage, auto &field) {
  field("frequency", stage.frequency, Required);
  field("quality", stage.quality);
  field("phase", stage.phase);
}
void visitFields(Sos &stage, auto &field) {
  field("sections", stage.sections, Required);
  field("phase", stage.phase);
}
void visitFields(Fir &stage, auto &field) {
  field("taps", stage.taps, Required);
  field("imaginary", stage.imaginary);
  field("causal", stage.causal);
  stage.ends = stage.endsOrDefault();
  field("ends", *stage.ends);
}
void visitFields(Align &stage, auto &field) { field("delays", stage.delays); }
void visitFields(Reference &stage, auto &field) {
  field("statistic", stage.statistic);
  field("groups", stage.groups);
  field("by_shank", stage.byShank);
}
void visitFields(Whiten &stage, auto &field) {
  field("neighbors", stage.neighbors);
  field("epsilon", stage.epsilon);
  field("windows", stage.windows);
  field("window_samples", stage.windowSamples);
}
void visitFields(Matrix &stage, auto &field) {
  field("weights", stage.weights, Required);
  field("imaginary", stage.imaginary);
}
void visitFields(Resample &stage, auto &field) {
  field("rate", stage.rate);
  if (!stage.rate) {
    field("up", stage.up, Required);
    field("down", stage.down, Required);
  }
  field("ends", stage.ends);
}
void visitFields(Moving &stage, auto &field) {
  field("statistic", stage.statistic, Required);
  field("window", stage.window, Required);
}
void visitFields(Scale &stage, auto &field) {
  field("factor", stage.factor, Required);
}
void visitFields(Bridge &stage, auto &field) { field("limit", stage.limit); }
void visitFields(ToComplex &stage, auto &field) { field("zero", stage.zero); }
void visitFields(ToReal &stage, auto &field) { field("part", stage.part); }
void visitFields(Pipeline &pipeline, auto &field) {
  field("channels", pipeline.channels);
  field("apply_gains", pipeline.applyGains);
  field("dtype", pipeline.type);
}

template <size_t... Indices>
Stage defaultStage(size_t index, std::index_sequence<Indices...>) {
  return std::array{Stage(std::in_place_index<Indices>)...}[index];
}

Stage readStage(const Json &json) {
  if (!json.contains("stage"))
    reject("it has no 'stage' to say its kind");
  Stage stage =
      defaultStage(indexOf(json["stage"], kStageNames),
                   std::make_index_sequence<std::size(kStageNames)>());
  FieldReader fields(json, {"stage"});
  std::visit([&](auto &each) { visitFields(each, fields); }, stage);
  fields.rejectOthers();
  return stage;
}

Pipeline readPipeline(const Json &json) {
  if (!json.contains("format") || json["format"] != kFormat)
    reject("its 'format' is not \"{}\"", kFormat);
  if (json.at("version") != kVersion)
    reject("it has version {}, and this dspk reads version {}",
           json["version"].dump(), kVersion);
  Pipeline pipeline;
  FieldReader fields(json, {"format", "version", "stages"});
  visitFields(pipeline, fields);
  fields.rejectOthers();
  for (const Json &stage : json.at("stages").get_ref<const Json::array_t &>())
    try {
      pipeline.stages.push_back(readStage(stage));
    } catch (const Error &error) {
      reject("stage {}: {}", pipeline.stages.size() + 1, error.what());
    }
  return pipeline;
}

Pipeline parse(std::string_view text, std::string_view name) {
  return io::detail::readJson(text, name, "pipeline", [&](const Json &json) {
    try {
      return readPipeline(json);
    } catch (const Error &error) {
      fail(ErrorCode::InvalidData, "'{}' is not a valid pipeline: {}", name,
           error.what());
    }
  });
}

} // namespace

std::string_view detail::nameOf(const Stage &stage) {
  return kStageNames[stage.index()];
}

Pipeline Pipeline::fromJson(std::string_view text) {
  return parse(text, "<text>");
}

Pipeline Pipeline::load(const std::filesystem::path &path) {
  return parse(dspk::detail::readFile(path, kFileLimit), path.string());
}

/// A line for each stage, since a matrix would take thousands.
std::string Pipeline::toJson() const {
  Pipeline copy = *this;
  Json head = {{"format", kFormat}, {"version", kVersion}};
  FieldWriter headFields(head);
  visitFields(copy, headFields);
  std::string text = "{\n";
  for (const auto &item : head.items())
    text += fmt::format("  \"{}\": {},\n", item.key(), item.value().dump());
  text += "  \"stages\": [";
  for (Stage &stage : copy.stages) {
    Json json = {{"stage", detail::nameOf(stage)}};
    FieldWriter fields(json);
    std::visit([&](auto &each) { visitFields(each, fields); }, stage);
    text += (text.ends_with('[') ? "\n    " : ",\n    ") + json.dump();
  }
  return text + "\n  ]\n}\n";
}

void Pipeline::save(const std::filesystem::path &path) const {
  io::detail::OutputFile file(path);
  file.write(toJson());
  file.commit();
}

} // namespace dspk::pipeline
