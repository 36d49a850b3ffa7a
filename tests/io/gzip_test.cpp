#include "io/gzip.hpp"

#include "core/random.hpp"
#include "tests/support/files.hpp"

namespace oncoscale::test {
namespace {

using Gzip = InFolder;

TEST_F(Gzip, ZlibReadsAChainOfMembersOfAnyContent) {
  Random random(0);
  Bytes text;
  Bytes chain;
  for (const int64_t kinds : {1, 10, 256}) {
    for (const std::size_t length : {0, 1, 65'535, 1'100'000}) {
      Bytes piece(length, '\0');
      for (char& each : piece) each = static_cast<char>(random.below(kinds));
      text += piece;
      chain += io::gzip_member(piece);
    }
  }
  EXPECT_TRUE(io::read_maybe_gzipped(put("a.gz", chain), 1 << 30) == text);
}

TEST_F(Gzip, AMemberDoesNotDependOnWhereAnythingLiesInMemory) {
  Random random(0);
  Bytes text;
  for (int i = 0; i < 300; ++i)
    text += fmt::format(R"({{"type":"Point","coordinates":[{},{}]}},)", random.below(9999), i);
  const Bytes wanted = io::gzip_member(text);
  std::vector<Bytes> held;  // which moves every later allocation
  for (int i = 0; i < 4000; ++i) {
    held.emplace_back(random.below(999), ' ') += text;
    ASSERT_EQ(io::gzip_member(std::string_view(held.back()).substr(held.back().size() - text.size())), wanted)
        << i;
  }
}

}  // namespace
}  // namespace oncoscale::test
