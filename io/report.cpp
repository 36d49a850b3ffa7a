#include "io/report.hpp"

#include <boost/beast/core/detail/base64.hpp>

#include <array>

namespace oncoscale::embedded {
std::string_view report_css();
}

namespace oncoscale::io {
namespace {

std::string escaped(std::string_view text) {
  std::string html;
  for (const char c : text) {
    if (std::string_view("&<>\"'").find(c) != std::string_view::npos) {
      html += fmt::format("&#{};", static_cast<int>(c));
    } else {
      html += c;
    }
  }
  return html;
}

std::string data_url(std::string_view image) {
  namespace base64 = boost::beast::detail::base64;
  std::string encoded(base64::encoded_size(image.size()), '\0');
  base64::encode(encoded.data(), image.data(), image.size());
  return fmt::format("data:image/{};base64,{}", image.starts_with("\x89PNG") ? "png" : "jpeg", encoded);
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
  pending_.append(html).push_back('\n');
  if (pending_.size() > 1 << 20) file_.write(std::exchange(pending_, {}));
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
  add(R"(<div class="pictures">)");
  for (const Picture& picture : pictures) {
    add(fmt::format(R"(<figure><img src="{0}" alt="{1}"><figcaption>{1}</figcaption></figure>)",
                    data_url(picture.image), escaped(picture.caption)));
  }
  add("</div>");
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
  file_.write(pending_);
  file_.close();
}

}  // namespace oncoscale::io
