#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "core/error.hpp"

namespace oncoscale {

static_assert(std::endian::native == std::endian::little, "stored state is little-endian");

using Bytes = std::string;

template <class T>
std::string_view as_chars(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Lays values end to end, for messages and stored state. Strings and vectors carry their length.
class Packer {
 public:
  template <class... T>
  Packer& put(const T&... values) {
    (append(values), ...);
    return *this;
  }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }
  Bytes take() { return std::exchange(bytes_, {}); }

 private:
  template <class T>
  void append(const T& value) {
    if constexpr (std::is_convertible_v<T, std::string_view>) {
      append(std::uint64_t{std::string_view(value).size()});
      bytes_ += value;
    } else {
      static_assert(std::is_trivially_copyable_v<T>);
      bytes_ += as_chars(std::span(&value, 1));
    }
  }
  template <class T>
  void append(const std::vector<T>& values) {
    append(std::uint64_t{values.size()});
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes_ += as_chars(std::span(values));
    } else {
      for (const T& value : values) append(value);
    }
  }

  Bytes bytes_;
};

template <class... T>
Bytes pack(const T&... values) {
  return Packer().put(values...).take();
}

/// Reads what a Packer wrote, and throws instead of reading past the end.
class Unpacker {
 public:
  explicit Unpacker(std::string_view bytes) : rest_(bytes) {}

  template <class T>
  T get() {
    T value{};
    read(value);
    return value;
  }
  [[nodiscard]] bool done() const { return rest_.empty(); }

 private:
  std::string_view take(std::uint64_t count, std::size_t each = 1) {
    if (count > rest_.size() / each) fail("a stored record is cut short");
    const std::string_view taken = rest_.substr(0, count * each);
    rest_.remove_prefix(taken.size());
    return taken;
  }
  template <class T>
  void read(T& value) {
    static_assert(std::is_trivially_copyable_v<T>);
    std::memcpy(&value, take(sizeof value).data(), sizeof value);
  }
  void read(std::string_view& text) { text = take(get<std::uint64_t>()); }
  void read(std::string& text) { text = get<std::string_view>(); }
  template <class T>
  void read(std::vector<T>& values) {
    const auto count = get<std::uint64_t>();
    if constexpr (std::is_trivially_copyable_v<T>) {
      const std::string_view raw = take(count, sizeof(T));
      values.resize(count);
      if (count > 0) std::memcpy(values.data(), raw.data(), raw.size());
    } else {
      for (std::uint64_t i = 0; i < count; ++i) values.push_back(get<T>());
    }
  }

  std::string_view rest_;
};

}  // namespace oncoscale
