#include "io/remote/digest.hpp"

#include <fmt/ranges.h>
#include <openssl/evp.h>

#include <array>
#include <memory>

#include "core/error.hpp"
#include "core/text.hpp"

namespace oncoscale::io {
namespace {

class Digest {
 public:
  explicit Digest(const EVP_MD* kind) {
    if (EVP_DigestInit_ex(context_.get(), kind, nullptr) != 1)
      fail("OpenSSL will not compute {} here", EVP_MD_name(kind));
  }
  void add(std::string_view bytes) { EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()); }
  std::string hex() {
    std::array<unsigned char, EVP_MAX_MD_SIZE> sum{};
    unsigned length = 0;
    EVP_DigestFinal_ex(context_.get(), sum.data(), &length);
    return fmt::format("{:02x}", fmt::join(std::span(sum).first(length), ""));
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string md5_of_file(const fs::path& path) {
  constexpr std::int64_t kPiece = 1 << 20;
  const InputFile file(path);
  Digest digest(EVP_md5());
  for (std::int64_t at = 0; at < file.size(); at += kPiece)
    digest.add(file.read(at, std::min(kPiece, file.size() - at)));
  return digest.hex();
}

std::string sha256(std::string_view bytes) {
  Digest digest(EVP_sha256());
  digest.add(bytes);
  return digest.hex();
}

std::string parse_md5(std::string_view text) {
  if (text.size() == 32 && text.find_first_not_of("0123456789abcdefABCDEF") == std::string_view::npos)
    return to_lower(text);
  std::array<unsigned char, 18> sum{};
  if (text.size() != 24 || !text.ends_with("==") ||
      EVP_DecodeBlock(sum.data(), reinterpret_cast<const unsigned char*>(text.data()), 24) < 0)
    return "";
  return fmt::format("{:02x}", fmt::join(std::span(sum).first(16), ""));
}

}  // namespace oncoscale::io
