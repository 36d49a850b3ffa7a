#include "io/reporting/report.hpp"

#include <array>
#include <cmath>

#include "core/text.hpp"
#include "io/base64.hpp"
#include "io/reporting/html.hpp"
#include "io/reporting/matrix_plot.hpp"

namespace oncoscale::embedded {
std::string_view report_css();
}

namespace oncoscale::io {
namespace {

std::string data_url(std::string_view image) {
  return fmt::format("data:image/{};base64,{}", image.starts_with("\x89PNG") ? "png" : "jpeg",
                     to_base64(image));
}

const char* css_class(Report::Tone tone) {
  constexpr std::array kClasses{"plain", "good", "warning", "bad"};
  return kClasses.at(static_cast<std::size_t>(tone));
}

}  // namespace

Report::Report(const fs::path& path, std::string_view title, std::string_view subtitle) : file_(path) {
  add(fmt::format(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{0}</title><style>{1}</style></head>
<body><main><h1>{0}</h1><p class="subtitle">{2}</p>)",
                  escaped(title), embedded::report_css(), escaped(subtitle)));
}

void Report::add(std::string_view html) {
  file_ << html << "\n";
}

void Report::heading(std::string_view text) {
  add(fmt::format("<h2>{}</h2>", escaped(text)));
}

void Report::subheading(std::string_view text, std::string_view anchor) {
  add(fmt::format("<h3{}>{}</h3>", anchor.empty() ? "" : fmt::format(R"( id="{}")", escaped(anchor)),
                  escaped(text)));
}

void Report::paragraph(std::string_view text, Tone tone) {
  add(fmt::format(R"(<p class="{}">{}</p>)", css_class(tone), escaped(text)));
}

void Report::figures(const std::vector<Figure>& figures) {
  add(R"(<div class="figures">)");
  for (const Figure& figure : figures)
    add(fmt::format("<div><b>{}</b>{}</div>", escaped(figure.value), escaped(figure.label)));
  add("</div>");
}

void Report::pictures(const std::vector<Picture>& pictures) {
  add_pictures("pictures", pictures);
}

void Report::gallery(const std::vector<Picture>& pictures) {
  add_pictures("pictures gallery", pictures);
}

void Report::add_pictures(std::string_view classes, const std::vector<Picture>& pictures) {
  add(fmt::format(R"(<div class="{}">)", classes));
  for (const Picture& picture : pictures) {
    add(fmt::format(R"(<figure><img src="{0}" alt="{1}"><figcaption>{1}</figcaption></figure>)",
                    data_url(picture.image), escaped(picture.caption)));
  }
  add("</div>");
}

void Report::plots(const std::vector<Plot>& plots) {
  add(R"(<div class="pictures">)");
  for (const Plot& plot : plots)
    add(fmt::format("<figure>{}<figcaption>{}</figcaption></figure>", plot.svg(), escaped(plot.caption)));
  add("</div>");
}

void Report::confusion_matrix(const std::vector<std::string>& names,
                              const std::vector<std::vector<std::int64_t>>& counts) {
  add(
      fmt::format("<figure>{}<figcaption>Confusion matrix: a row is a true class and a column an answer; "
                  "shades are shares of the row</figcaption></figure>",
                  confusion_svg(names, counts)));
}

void Report::correlations(const CorrelationPlot& plot) {
  add(fmt::format("<figure>{}</figure>", plot.svg()));
}

void Report::timeline(const std::vector<Track>& tracks) {
  constexpr double kLabelWidth = 190;
  constexpr double kWidth = 930;
  constexpr std::size_t kRow = 20;
  double span = 1e-3;
  for (const Track& track : tracks) span = std::max(span, track.bars.empty() ? 0 : track.bars.back().end_s);
  const auto x = [&](double seconds) { return kLabelWidth + kWidth * seconds / span; };
  const std::size_t height = kRow * tracks.size();
  add(fmt::format(R"(<svg class="timeline" role="img" aria-label="Timeline" viewBox="0 0 1150 {}">)",
                  height + kRow));

  const auto [unit, unit_name] = span > 3 * 3600 ? std::pair(3600.0, "h")
                                 : span > 300    ? std::pair(60.0, "min")
                                                 : std::pair(1.0, "s");
  double step = std::pow(10, std::floor(std::log10(span / unit / 2)));
  step *= span / unit / step > 10 ? 2 : span / unit / step < 4 ? 0.5 : 1;
  for (int tick = 0; tick * step * unit <= span; ++tick) {
    add(fmt::format(
        R"(<path d="M{0:.1f} 0v{1}"/><text x="{0:.1f}" y="{2}" text-anchor="middle">{3:.6g} {4}</text>)",
        x(tick * step * unit), height, height + 14, tick * step, unit_name));
  }
  for (std::size_t row = 0; row < tracks.size(); ++row) {
    add(fmt::format(R"(<g class="{}"><text y="{}">{}</text>)", tracks[row].accent ? "accent" : "other",
                    kRow * row + 14, escaped(tracks[row].name)));
    for (const Track::Bar& bar : tracks[row].bars) {
      add(fmt::format(R"(<rect x="{:.1f}" y="{}" width="{:.1f}" height="16"><title>{}</title></rect>)",
                      x(bar.start_s), kRow * row + 2, std::max(0.5, x(bar.end_s) - x(bar.start_s)),
                      escaped(bar.title)));
    }
    add("</g>");
  }
  add("</svg>");
}

void Report::begin_table(const std::vector<Column>& columns) {
  columns_ = columns;
  add(R"(<div class="table"><table><thead><tr>)");
  for (const Column& column : columns)
    add(fmt::format("<th{}>{}</th>", column.numeric ? R"( class="number")" : "", escaped(column.title)));
  add("</tr></thead><tbody>");
}

void Report::row(const std::vector<Cell>& cells) {
  std::string html = "<tr>";
  for (std::size_t i = 0; i < cells.size(); ++i) {
    const Cell& cell = cells[i];
    std::string content = escaped(cell.text);
    if (!cell.link.empty()) content = fmt::format(R"(<a href="#{}">{}</a>)", escaped(cell.link), content);
    html += fmt::format(
        R"(<td class="{}{}{}>{}</td>)", css_class(cell.tone), columns_.at(i).numeric ? " number" : "",
        cell.bar < 0 ? "\"" : fmt::format(R"( bar" style="--share:{:.1f}%")", 100 * cell.bar), content);
  }
  add(html + "</tr>");
}

void Report::end_table() {
  add("</tbody></table></div>");
}

void Report::close() {
  add("<footer>Oncoscale is for research, not diagnosis.</footer></main></body></html>");
  file_.close();
}

}  // namespace oncoscale::io
