#include "detection/outputs.hpp"

#include <charconv>
#include <utility>

#include "io/gzip.hpp"

namespace oncoscale::detection {
namespace {

constexpr std::size_t kPieceBytes = std::size_t{1} << 20;

/// Text built from whole numbers: formatting floats would take longer than compressing the result.
class Text {
 public:
  Text& operator<<(std::string_view text) {
    end_ = std::ranges::copy(text, end_).out;
    return *this;
  }

  Text& position(int64_t hundredths) { return decimal<100>(hundredths); }
  Text& score(float value) { return decimal<10000>(std::llrint(1e4 * value)); }

  /// Ask after each line.
  [[nodiscard]] bool full() const { return end_ >= buffer_.data() + kPieceBytes; }
  /// Valid until more is added.
  std::string_view take() { return {buffer_.data(), std::exchange(end_, buffer_.data())}; }

 private:
  static constexpr std::size_t kLongestLine = 512;

  template <unsigned One>
  Text& decimal(int64_t scaled) {
    if (scaled < 0) *end_++ = '-';
    const std::uint64_t size = std::abs(scaled);
    char* const point = std::to_chars(end_, end_ + 20, size / One).ptr;
    end_ = std::to_chars(point, point + 20, static_cast<unsigned>(size % One + One)).ptr;
    *point = '.';  // over the leading 1, which kept the zeros
    return *this;
  }

  std::vector<char> buffer_ = std::vector<char>(kPieceBytes + kLongestLine);
  char* end_ = buffer_.data();
};

template <class T, class Field>
void write_column(io::Hdf5Writer& file, const std::string& name, std::span<const Nucleus> nuclei,
                  Field field) {
  file.add_dataset(name, sizeof(T) == 4 ? io::Hdf5Writer::Type::float32 : io::Hdf5Writer::Type::float64,
                   {std::ssize(nuclei)});
  std::vector<T> values;
  for (std::size_t start = 0; start < nuclei.size(); start += values.size()) {
    values.resize(std::min(nuclei.size() - start, kPieceBytes / sizeof(T)));
    std::ranges::transform(nuclei.subspan(start, values.size()), values.begin(), field);
    file.write(name, {static_cast<int64_t>(start)}, {std::ssize(values)}, values.data());
  }
}

}  // namespace

void write_csv(const io::fs::path& path, std::span<const Nucleus> nuclei) {
  io::OutputFile file(path);
  Text text;
  text << "x,y,score\n";
  for (const Nucleus& nucleus : nuclei) {
    text.position(nucleus.x_hundredths) << ",";
    text.position(nucleus.y_hundredths) << ",";
    text.score(nucleus.score) << "\n";
    if (text.full()) file.write(text.take());
  }
  file.write(text.take());
  file.close();
}

void write_geojson(const io::fs::path& path, std::span<const Nucleus> nuclei, const Rect& bounds) {
  io::OutputFile file(path);
  Text text;
  text << R"({"type":"FeatureCollection","features":[)";
  std::string_view separator = "\n";
  for (const Nucleus& nucleus : nuclei) {
    text << std::exchange(separator, ",\n")
         << R"({"type":"Feature","geometry":{"type":"Point","coordinates":[)";
    text.position(nucleus.x_hundredths + 50 - 100 * bounds.x) << ",";
    text.position(nucleus.y_hundredths + 50 - 100 * bounds.y)
        << R"(]},"properties":{"objectType":"detection","measurements":{"score":)";
    text.score(nucleus.score) << "}}}";
    if (text.full()) file.write(io::gzip_member(text.take()));
  }
  text << "\n]}\n";
  file.write(io::gzip_member(text.take()));
  file.close();
}

void write_cells(io::Hdf5Writer& file, std::span<const Nucleus> nuclei) {
  write_column<double>(file, "x", nuclei, [](const Nucleus& nucleus) { return nucleus.position().x; });
  write_column<double>(file, "y", nuclei, [](const Nucleus& nucleus) { return nucleus.position().y; });
  write_column<float>(file, "score", nuclei, &Nucleus::score);
}

}  // namespace oncoscale::detection
