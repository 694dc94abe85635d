#include "tools/report/chart.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "tools/report/html.h"

namespace hone {
namespace {

constexpr double kWidth = 400;
constexpr double kHeight = 290;
constexpr double kLeft = 60;
constexpr double kRight = kWidth - 14;
constexpr double kTop = 8;
constexpr double kBottom = kHeight - 42;
constexpr size_t kFewDots = 200;

// From values to pixels, with some room around them.
class Scale {
 public:
  Scale(const std::vector<double>& values, bool is_logarithmic, double from_pixel, double to_pixel)
      : is_logarithmic_(is_logarithmic), from_pixel_(from_pixel), to_pixel_(to_pixel) {
    const auto [least, most] = std::ranges::minmax(values);
    const double room = most > 0 ? 0.05 * (most - least) + 0.01 * most : 1;
    lo_ = is_logarithmic ? least / 1.2 : std::max(least - room, 0.0);
    hi_ = is_logarithmic ? most * 1.2 : most + room;
  }

  double operator()(double value) const {
    const double share =
        is_logarithmic_ ? std::log(value / lo_) / std::log(hi_ / lo_) : (value - lo_) / (hi_ - lo_);
    return std::lerp(from_pixel_, to_pixel_, share);
  }

  std::vector<double> ticks() const {
    std::vector<double> found;
    if (is_logarithmic_ && hi_ > 4 * lo_) {
      const double decades = std::log10(hi_ / lo_);
      for (auto power = static_cast<int>(std::floor(std::log10(lo_))); std::pow(10, power) < hi_;
           power += static_cast<int>(std::ceil(decades / 6))) {
        for (const int digit : decades > 2.4 ? std::vector{1} : std::vector{1, 2, 5})
          found.push_back(digit * std::pow(10, power));
      }
    } else {
      const double rough = (hi_ - lo_) / 6;
      const double unit = std::pow(10, std::floor(std::log10(rough)));
      const double step = unit * (rough > 5 * unit ? 10 : (rough > 2 * unit ? 5 : 2));
      for (int k = 0; k * step <= hi_; ++k) found.push_back(k * step);
    }
    std::erase_if(found, [&](double tick) { return tick < lo_ || tick > hi_; });
    return found;
  }

 private:
  bool is_logarithmic_;
  double from_pixel_;
  double to_pixel_;
  double lo_;
  double hi_;
};

std::string axes(const Chart& chart, const Scale& x, const Scale& y) {
  std::string svg;
  for (const double tick : x.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0:.1f} {1}V{2}"/><text x="{0:.1f}" y="{3}" text-anchor="middle">{4:g}</text>)",
        x(tick), kTop, kBottom, kBottom + 16, tick);
  }
  for (const double tick : y.ticks()) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}H{2}"/><text x="{3}" y="{1:.1f}" dy="4" text-anchor="end">{4:g}</text>)",
        kLeft, y(tick), kRight, kLeft - 5, tick);
  }
  return svg +
         fmt::format(
             R"svg(<text x="{}" y="{}" text-anchor="middle">{}</text><text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
             (kLeft + kRight) / 2, kHeight - 6, escaped(chart.x_title), (kTop + kBottom) / 2,
             escaped(chart.y_title));
}

std::string line(std::string_view kind, const std::vector<Point>& points, const Scale& x, const Scale& y) {
  std::string places;
  for (const Point& point : points) places += fmt::format("{:.1f},{:.1f} ", x(point.x), y(point.y));
  return points.empty() ? "" : fmt::format(R"(<polyline class="{}" points="{}"/>)", kind, places);
}

}  // namespace

std::string to_html(Chart chart) {
  const auto can_show = [&](double value) {
    return (value > 1e-30 && value < 1e30) || (value == 0 && !chart.is_logarithmic);
  };
  std::vector<double> xs;
  std::vector<double> ys;
  for (std::vector<Point>* points : {&chart.curve, &chart.guide, &chart.dots}) {
    std::erase_if(*points, [&](const Point& point) { return !can_show(point.x) || !can_show(point.y); });
    for (const Point& point : *points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (chart.curve.empty() && chart.dots.empty()) return "";
  const Scale x(xs, chart.is_logarithmic, kLeft, kRight);
  const Scale y(ys, chart.is_logarithmic, kBottom, kTop);
  std::string svg = axes(chart, x, y) + line("guide", chart.guide, x, y) + line("curve", chart.curve, x, y);
  for (const Point& dot : chart.dots) {
    svg += fmt::format(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}">{}</circle>)", x(dot.x), y(dot.y),
                       chart.dots.size() > kFewDots ? 1.6 : 4,
                       dot.label.empty() ? "" : "<title>" + escaped(dot.label) + "</title>");
  }
  return fmt::format(
      "<figure><h3>{0}</h3><svg viewBox=\"0 0 {1} {2}\" role=\"img\" "
      "aria-label=\"{0}\">{3}</svg><figcaption>{4}</figcaption></figure>\n",
      escaped(chart.title), kWidth, kHeight, svg, escaped(chart.caption));
}

}  // namespace hone
