#include "dspk/Npy.h"

#include "lib/conformance/Tensor.h"
#include "runtime/support/Files.h"
#include "tests/support/Support.h"

#include <csignal>

#include <sys/resource.h>

namespace dspk {
namespace {

using namespace std::string_literals;
using enum ElementType;
using test::fails;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<double> valuesOf(const View &array) {
  return conformance::download(Device::cpu().defaultStream(), array).values;
}

std::string header(std::string_view descr, std::string_view shape,
                   std::string_view fortranOrder = "False") {
  return "{'descr': '"s.append(descr)
      .append("', 'fortran_order': ")
      .append(fortranOrder)
      .append(", 'shape': ")
      .append(shape)
      .append(", }\n");
}

class Npy : public testing::Test {
protected:
  void write(const std::string &dictionary, const std::string &data,
             char version = 1) {
    std::string length(version == 1 ? 2 : 4, '\0');
    length[0] = static_cast<char>(dictionary.size());
    detail::writeFileAtomically(path, "\x93NUMPY"s + version + '\0' + length +
                                          dictionary + data);
  }

  Array read() {
    return io::readNpy(
        path, [&](const std::string &message) { warnings.push_back(message); });
  }

  test::ScratchFolder folder;
  std::filesystem::path path = folder / "a.npy";
  std::vector<std::string> warnings;
};

TEST_F(Npy, RoundTripsEveryTypeAndRank) {
  std::mt19937_64 bits;
  for (ElementType type :
       {I8, U8, I16, U16, I32, U32, I64, U64, F32, F64, C64, C128})
    for (const Dims &shape : {Dims{}, {0}, {5}, {3, 0}, {2, 3, 4}}) {
      Array array =
          conformance::upload(Device::cpu().defaultStream(),
                              conformance::randomTensor(type, shape, bits));
      io::writeNpy(path, array);
      Array copy = read();
      EXPECT_EQ(copy.view().type(), type);
      EXPECT_EQ(copy.view().shape(), shape);
      EXPECT_EQ(valuesOf(copy), valuesOf(array));
    }
  EXPECT_THAT(warnings, ElementsAre());
}

TEST_F(Npy, WritesTheBytesThatNumpyDoes) {
  int16_t data[] = {1, 2, 3};
  io::writeNpy(path, View::of(data));
  std::string expected =
      "\x93NUMPY\1\0\x76\0{'descr': '<i2', 'fortran_order': False, "
      "'shape': (3,), }"s;
  expected.resize(127, ' ');
  EXPECT_EQ(detail::readFile(path), expected + "\n\1\0\2\0\3\0"s);
}

TEST_F(Npy, WritesStridedViews) {
  float data[] = {0, 1, 2, 3, 4, 5};
  View matrix(data, {2, 3});
  io::writeNpy(path, matrix.transpose());
  EXPECT_THAT(detail::readFile(path), HasSubstr("'fortran_order': True"));
  EXPECT_THAT(valuesOf(read()), ElementsAre(0, 3, 1, 4, 2, 5));
  io::writeNpy(path, matrix.reverse(0).slice(1, 0, 3, 2));
  EXPECT_THAT(valuesOf(read()), ElementsAre(3, 5, 0, 2));
}

TEST_F(Npy, ReadsVersionsOneToThree) {
  for (char version : {1, 2, 3}) {
    write(header("|u1", "(2,)"), "\7\11", version);
    EXPECT_THAT(valuesOf(read()), ElementsAre(7, 9));
  }
}

TEST_F(Npy, ReadsHeadersOfOtherWriters) {
  write(R"({"shape":(1L,2L),"fortran_order":False,"descr":"b1"})", "\1\0"s);
  Array array = read();
  EXPECT_EQ(array.view().type(), U8);
  EXPECT_EQ(array.view().shape(), Dims({1, 2}));
}

TEST_F(Npy, SwapsEachPartOfBigEndianElements) {
  write(header(">i2", "(2,)"), "\1\2\xff\xfe");
  EXPECT_THAT(valuesOf(read()), ElementsAre(258, -2));
  write(header(">c8", "()"), "\x3f\x80\0\0\xc0\0\0\0"s);
  EXPECT_THAT(valuesOf(read()), ElementsAre(1, -2));
}

TEST_F(Npy, KeepsTheWholeSlicesOfAShortFile) {
  write(header("|u1", "(1000000000000, 2)"), "\1\2\3\4\5");
  EXPECT_EQ(read().view().shape(), Dims({2, 2}));
  write(header("|u1", "(2, 9)", "True"), "\1\2\3\4\5");
  EXPECT_THAT(valuesOf(read()), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("holds only [2, 2]"),
                                    HasSubstr("claims [2, 9]")));
}

TEST_F(Npy, NamesWhatIsWrongWithAHeader) {
  using enum ErrorCode;
  auto refuses = [&](const std::string &dictionary, ErrorCode code,
                     const std::string &text) {
    write(dictionary, "");
    EXPECT_THAT([&] { read(); }, fails(code, text)) << dictionary;
  };
  refuses(header("<f2", "(0,)"), Unsupported, "type 'f2'");
  refuses(header("|O", "(0,)"), Unsupported, "type 'O'");
  refuses("{'descr': [('a', '<f4')]}", Unsupported, "records");
  refuses(header("<f4", "(1,1,1,1,1,1,1,1,1)"), Unsupported, "8 axes");
  refuses(header("<f4", "(-1,)"), InvalidData, "a length");
  refuses(header("<f4", "(0, 4294967296, 4294967296)"), InvalidData, "large");
  refuses(header("<f4", "()"), InvalidData, "only element");
  refuses("{'descr': '<f4', 'shape': ()}", InvalidData, "no 'fortran_order'");
}

TEST_F(Npy, RefusesEveryTruncatedHeader) {
  write(header("<f4", "(0,)"), "");
  std::string whole = detail::readFile(path);
  for (size_t length = 0; length < whole.size(); ++length) {
    detail::writeFileAtomically(path, whole.substr(0, length));
    EXPECT_THAT([&] { read(); }, fails(ErrorCode::InvalidData, "a.npy"));
  }
}

TEST_F(Npy, RefusesOtherFiles) {
  EXPECT_THAT([&] { read(); }, fails(ErrorCode::Io, "No such file"));
  EXPECT_THAT([&] { io::readNpy(folder.path()); },
              fails(ErrorCode::Io, "directory"));
  detail::writeFileAtomically(path, "PK\3\4 and so on");
  EXPECT_THAT([&] { read(); }, fails(ErrorCode::InvalidData, ".npz"));
  write(header("<f4", "(0,)"), "", 4);
  EXPECT_THAT([&] { read(); }, fails(ErrorCode::InvalidData, "version 4.0"));
}

TEST_F(Npy, AFailedWriteLeavesTheEarlierFile) {
  std::vector<float> small = {1}, large(1 << 16);
  io::writeNpy(path, View::of(small));

  rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  rlimit tight = {4096, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  std::string message;
  try {
    io::writeNpy(path, View::of(large));
  } catch (const Error &error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_THAT(message, HasSubstr("File too large"));
  EXPECT_THAT(valuesOf(read()), ElementsAre(1));
  EXPECT_THAT(folder.list(), ElementsAre("a.npy"));
}

TEST_F(Npy, WritesThroughLinksButNotOverFolders) {
  float data[] = {4};
  detail::writeFileAtomically(path, "old");
  std::filesystem::create_symlink(path, folder / "link.npy");
  io::writeNpy(folder / "link.npy", View::of(data));
  EXPECT_THAT(valuesOf(read()), ElementsAre(4));
  EXPECT_THAT([&] { io::writeNpy(folder.path(), View::of(data)); },
              fails(ErrorCode::Io, "not a regular file"));
}

TEST(NpySamples, AgreeInEveryOrder) {
  if (!test::testData())
    GTEST_SKIP() << test::kNoTestData;
  auto read = [](const char *name) {
    return io::readNpy(*test::testData() / "npy" / name);
  };
  Array plain = read("f64_little_endian_standard.npy");
  ASSERT_EQ(plain.view().shape(), Dims({2, 3, 4}));
  EXPECT_EQ(valuesOf(plain).back(), 23);
  for (const char *name :
       {"f64_little_endian_fortran.npy", "f64_big_endian_standard.npy",
        "f64_big_endian_fortran.npy"})
    EXPECT_EQ(valuesOf(read(name)), valuesOf(plain)) << name;
  EXPECT_THAT(valuesOf(read("c64_big_endian_fortran.npy")
                           .view()
                           .select(0, 1)
                           .select(0, 0)
                           .select(0, 1)),
              ElementsAre(13, -13));
  EXPECT_EQ(read("bool_standard.npy").view().type(), U8);
}

} // namespace
} // namespace dspk
