#pragma once

#include <bit>
#include <span>
#include <vector>

#include "core/bytes.hpp"
#include "core/geometry.hpp"

namespace oncoscale::edge {

/// An image of one bit a pixel. Bits past the end of a row are clear.
class Bits {
 public:
  /// The most that get() and put() take at once.
  static constexpr int64_t kMost = 56;

  Bits() = default;
  explicit Bits(Size size)
      : size_(size), pitch_(ceil_div(size.width, 64) + 1), words_(pitch_ * size.height) {}

  [[nodiscard]] Size size() const { return size_; }
  [[nodiscard]] std::span<std::uint64_t> words() { return words_; }
  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }
  /// It has a spare word at its end.
  [[nodiscard]] std::span<std::uint64_t> row(int64_t y) { return words().subspan(y * pitch_, pitch_); }
  [[nodiscard]] std::span<const std::uint64_t> row(int64_t y) const {
    return words().subspan(y * pitch_, pitch_);
  }

  [[nodiscard]] bool at(int64_t x, int64_t y) const {
    return (words_[y * pitch_ + (x >> 6)] >> (x & 63) & 1) != 0;
  }
  void set(int64_t x, int64_t y) { words_[y * pitch_ + (x >> 6)] |= std::uint64_t{1} << (x & 63); }

  /// Pixels from (x, y) rightwards, lowest bit first.
  [[nodiscard]] std::uint64_t get(int64_t x, int64_t y, int64_t count) const {
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&words_[y * pitch_]) + (x >> 3), sizeof word);
    return word >> (x & 7) & ones(count);
  }
  void put(int64_t x, int64_t y, int64_t count, std::uint64_t bits) {
    char* const place = reinterpret_cast<char*>(&words_[y * pitch_]) + (x >> 3);
    std::uint64_t word = 0;
    std::memcpy(&word, place, sizeof word);
    word = (word & ~(ones(count) << (x & 7))) | (bits & ones(count)) << (x & 7);
    std::memcpy(place, &word, sizeof word);
  }

  /// Of pixels [begin, end) of a row.
  [[nodiscard]] bool any(int64_t begin, int64_t end, int64_t y) const {
    for (; end - begin > kMost; begin += kMost) {
      if (get(begin, y, kMost) != 0) return true;
    }
    return get(begin, y, end - begin) != 0;
  }
  void fill(const Rect& rect, bool value) {
    for (int64_t y = rect.y; y < rect.bottom(); ++y) {
      for (int64_t x = rect.x; x < rect.right(); x += kMost)
        put(x, y, std::min(kMost, rect.right() - x), value ? ones(kMost) : 0);
    }
  }
  /// Copies `from` of another image to (x, y).
  void paste(const Bits& other, const Rect& from, int64_t x, int64_t y) {
    for (int64_t j = 0; j < from.height; ++j) {
      for (int64_t i = 0; i < from.width; i += kMost) {
        const int64_t count = std::min(kMost, from.width - i);
        put(x + i, y + j, count, other.get(from.x + i, from.y + j, count));
      }
    }
  }

  [[nodiscard]] int64_t count() const {
    int64_t sum = 0;
    for (const std::uint64_t word : words_) sum += std::popcount(word);
    return sum;
  }

  friend bool operator==(const Bits&, const Bits&) = default;

 private:
  static std::uint64_t ones(int64_t count) { return (std::uint64_t{1} << count) - 1; }

  Size size_;
  int64_t pitch_ = 0;
  std::vector<std::uint64_t> words_;
};

}  // namespace oncoscale::edge
