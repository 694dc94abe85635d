// Plots as inline SVG.
#pragma once

#include <string>
#include <vector>

#include "driver/digest.h"

namespace hone {

// All texts are plain. Points that its axes cannot show are left out.
struct Chart {
  std::string title;
  std::string caption;
  std::string x_title;
  std::string y_title;
  bool is_logarithmic = false;  // On both axes.
  std::vector<Point> curve;
  std::vector<Point> guide;  // A dashed line to compare with.
  std::vector<Point> dots;
};

// Empty if there is nothing to draw.
std::string to_html(Chart chart);

}  // namespace hone
