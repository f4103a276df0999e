#include "Fixture.h"

#include "runtime/pack/Pack_generated.h"
#include "runtime/support/Files.h"

namespace dspk::test {
namespace {

using PackTest = RuntimeTest;

schema::VariantT &firstVariant(schema::KernelT &kernel) {
  return *kernel.instances[0]->variants[0];
}

TEST_F(PackTest, DescribesItsKernels) {
  Pack pack =
      Pack::fromBytes(filterPack({{}, {.name = "tiled", .layout = "rows"}}));
  EXPECT_EQ(pack.compilerVersion(), "test");
  Kernel kernel = pack.kernel("filter");
  EXPECT_EQ(toString(kernel.signature()),
            "filter(x: in [T, C], h: in [K], y: out [T + pad - K + 1, C], "
            "scale = 1, pad = 0)");
  ASSERT_EQ(kernel.variants().size(), 2U);
  EXPECT_EQ(kernel.variants()[1].layout, "rows");
  EXPECT_EQ(kernel.variants()[1].instance, "f32");
  EXPECT_REJECTED("no kernel 'fir'; it has: filter", pack.kernel("fir"));
}

TEST_F(PackTest, LoadsFilesAndMisalignedMemory) {
  std::vector<std::byte> bytes = filterPack();
  detail::writeFileAtomically(
      folder / "a.dspk",
      {reinterpret_cast<char *>(bytes.data()), bytes.size()});
  FilterCase(cpu).run(Pack::load(folder / "a.dspk").kernel("filter"));
  FilterCase(cpu).run(Pack::fromStatic(bytes).kernel("filter"));
  bytes.insert(bytes.begin(), std::byte{0});
  FilterCase(cpu).run(
      Pack::fromStatic(std::span(bytes).subspan(1)).kernel("filter"));
  EXPECT_ERROR(Io, "b.dspk: No such file", Pack::load(folder / "b.dspk"));
  EXPECT_ERROR(Io, "Is a directory", Pack::load(folder));
}

TEST_F(PackTest, RefusesEveryTruncationAndFlippedByte) {
  std::vector<std::byte> bytes = filterPack();
  for (size_t i = 0; i < bytes.size(); ++i) {
    EXPECT_ERROR(InvalidData, "pack",
                 Pack::fromBytes(std::span(bytes).first(i)));
    bytes[i] ^= std::byte{0x10};
    EXPECT_ERROR(InvalidData, "pack", Pack::fromBytes(bytes));
    bytes[i] ^= std::byte{0x10};
  }
  bytes[4] = std::byte{2};
  EXPECT_ERROR(InvalidData, "format version 2", Pack::fromBytes(bytes));
}

TEST_F(PackTest, RefusesBrokenTablesBehindAValidChecksum) {
  std::vector<std::byte> bytes = filterPack();
  bytes.resize(bytes.size() / 2);
  reseal(bytes);
  EXPECT_ERROR(InvalidData, "do not verify", Pack::fromBytes(bytes));
}

TEST_F(PackTest, RefusesNonsense) {
  using schema::KernelT;
  using Kind = schema::ParameterKind;
  const std::pair<const char *, Edit> cases[] = {
      {"repeated name", [](KernelT &k) { k.sizes[0]->name = "x"; }},
      {"broken formula",
       [](KernelT &k) { firstVariant(k).blocks->postfix.pop_back(); }},
      {"broken formula",
       [](KernelT &k) {
         k.arguments[0]->shape[0]->postfix[0] = {schema::Opcode::Size, 9};
       }},
      {"one type for each",
       [](KernelT &k) { k.instances[0]->types.pop_back(); }},
      {"one layout for each",
       [](KernelT &k) { firstVariant(k).layouts.pop_back(); }},
      {"impossible layout",
       [](KernelT &k) { firstVariant(k).layouts[1] = {1, 4}; }},
      {"unknown size",
       [](KernelT &k) { firstVariant(k).fixed_sizes = {{4, 1}}; }},
      {"refers to nothing",
       [](KernelT &k) {
         firstVariant(k).parameters[0] = {Kind::Address, 8, 3, 0, 0};
       }},
      {"refers to nothing",
       [](KernelT &k) {
         firstVariant(k).parameters[0] = {Kind::Stride, 8, 1, 1, 0};
       }},
      {"misplaced",
       [](KernelT &k) {
         firstVariant(k).parameters[1] = {Kind::Address, 8, 1, 0, 0};
       }},
      {"wrong size", [](KernelT &k) { firstVariant(k).parameter_bytes = 8; }},
      {"32 nor 64", [](KernelT &k) { firstVariant(k).index_bits = 16; }},
  };
  for (const auto &flaw : cases)
    EXPECT_ERROR(InvalidData, flaw.first, filterKernel({{}}, flaw.second));
}

TEST_F(PackTest, FindsDamagedCodeWhenItIsFirstRun) {
  FilterCase data(cpu);
  Kernel cut = filterKernel(
      {{}}, [](schema::KernelT &k) { firstVariant(k).code.resize(100); });
  EXPECT_ERROR(InvalidData, "filter: a variant's code is damaged",
               data.run(cut));
  Kernel other = filterKernel(
      {{}}, [](schema::KernelT &k) { ++firstVariant(k).code_hash; });
  EXPECT_ERROR(InvalidData, "code is damaged", data.run(other));
  EXPECT_ERROR(InvalidData, "no entry 'absent'",
               data.run(filterKernel({{.entry = "absent"}})));
}

TEST_F(PackTest, RefusesCodeThatUnpacksPastTheLimit) {
  // A zstd frame, whose blocks each repeat one byte 128 KiB times.
  auto frame = [](std::vector<uint8_t> header, int blocks) {
    header.insert(header.begin(), {0x28, 0xB5, 0x2F, 0xFD});
    for (int i = 0; i < blocks; ++i)
      header.insert(header.end(), {0x02, 0x00, 0x10, 0x00});
    return header;
  };
  FilterCase data(cpu);
  for (const std::vector<uint8_t> &code :
       {frame({0x00, 0x38}, 100'000),                    // States no size.
        frame({0x80, 0x38, 0x00, 0x00, 0x00, 0x3F}, 1)}) // States a gigabyte.
    EXPECT_ERROR(InvalidData, "unpacks past the limit of 64 MiB",
                 data.run(filterKernel({{}}, [&](schema::KernelT &k) {
                   firstVariant(k).code = code;
                 })));
}

TEST_F(PackTest, RefusesTablesThatUnpackPastTheLimit) {
  auto sumOf = [](int terms) {
    return [terms](schema::KernelT &k) {
      k.sizes[0]->name.assign(1 << 20, 'T');
      std::vector<schema::Token> &sum = k.arguments[0]->shape[0]->postfix;
      for (int i = 1; i < terms; ++i)
        sum.insert(sum.end(),
                   {{schema::Opcode::Size, 0}, {schema::Opcode::Add, 0}});
    };
  };
  EXPECT_ERROR(InvalidData, "unpack past the limit of 256 MiB",
               filterKernel({{}}, sumOf(2000)));
  EXPECT_ERROR(InvalidData, "too long a formula",
               filterKernel({{}}, sumOf(3000)));
}

TEST_F(PackTest, LoadsOnlyWhatRunsAndOnlyOnce) {
  Kernel kernel = filterKernel({{}, {.name = "fast", .layout = "rows"}});
  EXPECT_EQ(fake.loads, 0U);
  FilterCase(gpu).run(kernel);
  FilterCase(gpu, 100).run(kernel);
  EXPECT_EQ(fake.loads, 1U);
}

TEST_F(PackTest, LoadedCodeStaysDistinctAndHoldsNoDescriptor) {
  auto count = [](const char *path) {
    return std::distance(std::filesystem::directory_iterator(path), {});
  };
  FilterCase data(cpu);
  auto descriptors = count("/proc/self/fd");
  Kernel kernel = filterKernel(Specs(20));
  for (const VariantInfo &variant : kernel.variants())
    data.run(kernel.withVariant(variant.index));
  EXPECT_EQ(count("/proc/self/fd"), descriptors);

  std::istringstream maps(detail::readFile("/proc/self/maps"));
  size_t images = 0;
  for (std::string line; std::getline(maps, line);)
    images += line.find("memfd:filter") != std::string::npos &&
              line.find(" r-xp ") != std::string::npos;
  EXPECT_EQ(images, 20U);
}

TEST_F(PackTest, MayGoWhileItsLaunchesArePending) {
  FilterCase data(gpu);
  filterKernel().launch(gpu, {data.x, data.h, data.y});
  EXPECT_EQ(fetch(gpu, data.y), data.expected);
}

TEST_F(PackTest, ChoosesTheInstanceByType) {
  Kernel kernel = filterKernel({{}, {.name = "wide"}}, [](schema::KernelT &k) {
    auto &wide =
        *k.instances.emplace_back(std::make_unique<schema::InstanceT>());
    wide.name = "f32,f64";
    wide.types = k.instances[0]->types;
    wide.types[2] = schema::ElementType::F64;
    wide.variants.push_back(std::move(k.instances[0]->variants[1]));
    k.instances[0]->variants.pop_back();
  });
  FilterCase data(cpu);
  Array y(cpu, ElementType::F64, data.y.view().shape());
  EXPECT_EQ(data.run(kernel), "plain");
  EXPECT_EQ(kernel.prepare(cpu, {data.x, data.h, y}).schedule, "wide");
  EXPECT_REJECTED("several instances", kernel.outputs({data.x, data.h}));
  EXPECT_EQ(kernel.withInstance("f32,f64").outputs({data.x, data.h})[0].type,
            ElementType::F64);
  EXPECT_REJECTED("y holds f64, but must hold f32",
                  kernel.withVariant(0).launch(cpu, {data.x, data.h, y}));
  EXPECT_REJECTED("no instance 'f16'", kernel.withInstance("f16"));
}

} // namespace
} // namespace dspk::test
