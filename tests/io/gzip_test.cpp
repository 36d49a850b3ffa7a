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
      EXPECT_TRUE(chain.ends_with(io::gzip_member(Bytes(piece))))
          << "the same text should give the same bytes";
    }
  }
  EXPECT_TRUE(io::read_maybe_gzipped(put("a.gz", chain), 1 << 30) == text);
}

}  // namespace
}  // namespace oncoscale::test
