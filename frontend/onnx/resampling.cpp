// Lowers Resize, Upsample, GridSample and AffineGrid. This file works out where each result lies in the
// source, and ops/resampling.h interpolates there.
#include "frontend/ops/resampling.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/reductions.h"

namespace hone {
namespace {

using Kind = ops::Filter::Kind;

// The attributes coordinate_transformation_mode and nearest_mode.
enum class Mapping : uint8_t { HalfPixel, Symmetric, PyTorch, AlignCorners, Asymmetric, TfNearest, Crop };
enum class Rounding : uint8_t { HalfDown, HalfUp, Down, Up };

// One dimension of a resize, from the extent `from` to the extent `to`. These are floats and not doubles, so
// that coordinates round, and ties fall, as in other runtimes. The region is in fractions of the source.
struct Stretch {
  int dim = 0;
  float from = 1;
  float to = 1;
  float scale = 1;
  float region_start = 0;
  float region_end = 1;
};

// The source coordinate of the result at `place`. When doubling, the results 0, 1 and 2 lie at -0.25, 0.25
// and 0.75 for HalfPixel, and at 0, 0.5 and 1 for Asymmetric.
float source_of(float place, const Stretch& along, Mapping mapping) {
  const float centred = (place + 0.5F) / along.scale - 0.5F;
  const float last = along.from - 1;
  switch (mapping) {
    case Mapping::HalfPixel: return centred;
    case Mapping::Symmetric: return along.from / 2 * (1 - along.to / (along.scale * along.from)) + centred;
    case Mapping::PyTorch: return along.to > 1 ? centred : 0;
    case Mapping::AlignCorners: return along.to > 1 ? place * last / (along.to - 1) : 0;
    case Mapping::Asymmetric: return place / along.scale;
    case Mapping::TfNearest: return (place + 0.5F) / along.scale;
    case Mapping::Crop: break;
  }
  if (along.to <= 1) return 0.5F * (along.region_start + along.region_end) * last;
  return along.region_start * last + place * (along.region_end - along.region_start) * last / (along.to - 1);
}

// As in ONNX Runtime, what is within a millionth of a half is a tie.
float rounded(float coordinate, Rounding rounding, Edition edition) {
  const float below = std::floor(coordinate);
  const float fraction = coordinate - below;
  const bool is_tie = std::abs(fraction - 0.5F) <= (edition == Edition::First ? 0 : 1e-6F);
  if (rounding == Rounding::Down || rounding == Rounding::Up)
    return rounding == Rounding::Up ? std::ceil(coordinate) : below;
  return (is_tie ? rounding == Rounding::HalfUp : fraction > 0.5F) ? below + 1 : below;
}

Kind kind_of(OnnxNode& node) {
  return node.choice<Kind>("mode", {{"nearest", Kind::Nearest},
                                    {"linear", Kind::Linear},
                                    {"bilinear", Kind::Linear},
                                    {"cubic", Kind::Cubic}});
}

std::vector<Stretch> scaled(const Value& x, const Shape& dims, const std::vector<float>& scales) {
  require(scales.size() == dims.size(), "it needs a scale or a size for each axis");
  std::vector<Stretch> stretches;
  for (size_t k = 0; k < dims.size(); ++k) {
    require(!x.extent(x.dim(dims[k])).count || dims[k] == 0,
            "it cannot resize a dimension whose size changes from run to run");
    const auto from = static_cast<float>(x.shape[x.dim(dims[k])]);
    stretches.push_back({x.dim(dims[k]), from, std::floor(from * scales[k]), scales[k]});
  }
  return stretches;
}

// `keeps_aspect` is 0 to take the sizes as given. Below 0 all dimensions take the least of their scales, and
// above 0 the greatest.
std::vector<Stretch> sized(const Value& x, const Shape& dims, const Shape& sizes, int keeps_aspect) {
  std::vector<Stretch> stretches = scaled(x, dims, std::vector<float>(sizes.size(), 1));
  for (size_t k = 0; k < sizes.size(); ++k) {
    stretches[k].to = static_cast<float>(sizes[k]);
    stretches[k].scale = stretches[k].to / stretches[k].from;
  }
  if (keeps_aspect == 0) return stretches;
  const auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  for (Stretch& along : stretches) {
    along.scale = keeps_aspect < 0 ? least.scale : most.scale;
    along.to = std::round(along.scale * along.from);
  }
  return stretches;
}

void require_resizable(const Stretch& along) {
  constexpr float kLongest = 1 << 24;  // Floats count no further.
  require(along.to >= 1 && along.to <= kLongest, "it cannot resize an extent of {} to {}", along.from,
          along.to);
}

Value stretched(const Value& x, const Stretch& along, Mapping mapping, Rounding rounding,
                const ops::Filter& filter) {
  require_resizable(along);
  if (along.scale == 1 && mapping != Mapping::Crop) return x;
  const auto coordinate_of = [&](float place) {
    const float coordinate = source_of(place, along, mapping);
    return filter.kind == Kind::Nearest ? rounded(coordinate, rounding, x.graph->edition()) : coordinate;
  };
  return ops::resample(x, along.dim, static_cast<int64_t>(along.to), coordinate_of, filter);
}

// ONNX Runtime resizes pictures of bytes whose channels come last with weights of 10 bits, and rounds towards
// zero.
std::optional<Value> as_picture_of_bytes(const Value& x, const std::vector<Stretch>& stretches,
                                         Mapping mapping) {
  constexpr int kOne = 1024;
  if (bytes_of(x.dtype) > 1 || x.rank() != 4 || mapping == Mapping::Crop) return std::nullopt;
  std::array<Stretch, 4> all;
  for (int dim = 0; dim < 4; ++dim)
    all.at(dim) = {dim, static_cast<float>(x.shape[dim]), static_cast<float>(x.shape[dim])};
  for (const Stretch& along : stretches) all.at(along.dim) = along;
  if (all[0].scale != 1 || all[1].scale == 1 || all[3].scale != 1) return std::nullopt;

  const auto taps_of = [&](const Stretch& along) {
    require_resizable(along);
    std::vector<ops::FixedPointTap> taps;
    for (int place = 0; place < static_cast<int>(along.to); ++place) {
      const auto own = static_cast<float>(place);
      const float source =
          std::clamp(along.scale == 1 ? own : source_of(own, along, mapping), 0.F, along.from - 1);
      const auto fine = static_cast<int64_t>(source * kOne);
      taps.push_back({fine / kOne, fine / kOne + 1, fine % kOne});
    }
    return taps;
  };
  return ops::map(ops::bilinear_in_fixed_point(x, taps_of(all[1]), taps_of(all[2])),
                  [&](const Expr& sum) { return cast(x.dtype, ops::divide(sum, kOne * kOne)); });
}

// ONNX Runtime rounds a linear result towards zero. The small push keeps a whole one from falling a step
// short.
Value back_to_integers(const Value& x, DType dtype, bool truncates) {
  return ops::map(x, [&](const Expr& value) {
    return cast(dtype, truncates ? value * 1.0000005 : apply(Op::Round, {value}));
  });
}

// Upsample, and Resize of opset 10.
Value early_resize(OnnxNode& node) {
  Value x = node.input(0);
  std::vector<float> scales;
  if (node.has("height_scale")) {
    scales = {1, 1, static_cast<float>(node.real("height_scale")),
              static_cast<float>(node.real("width_scale"))};
  } else {
    scales = node.has("scales") ? node.reals("scales") : node.input(1).reals("its input 'scales'");
  }
  const Kind kind = kind_of(node);
  for (const Stretch& along : scaled(x, ops::dims_from(x, 0), scales)) {
    x = stretched(x, along, Mapping::Asymmetric, along.scale < 1 ? Rounding::Up : Rounding::Down, {kind});
  }
  return x;
}

// Gives `fill` to the results of a crop whose coordinates lie outside the source.
Value with_outside_filled(const Value& x, const Stretch& along, double fill) {
  Interval inside{x.shape[along.dim], -1};
  for (int64_t place = 0; place < x.shape[along.dim]; ++place) {
    const float coordinate = source_of(static_cast<float>(place), along, Mapping::Crop);
    if (coordinate >= 0 && coordinate <= along.from - 1) inside = {std::min(inside.lo, place), place};
  }
  return x.graph->compute(x.shape, [&](const Indices& at) {
    return select(at[along.dim] >= inside.lo && at[along.dim] <= inside.hi, x[at], cast(x.dtype, fill));
  });
}

Value resize(OnnxNode& node) {
  if (node.opset() < 11) return early_resize(node);
  Value x = node.input(0);
  const auto mapping =
      node.choice<Mapping>("coordinate_transformation_mode", {{"half_pixel", Mapping::HalfPixel},
                                                              {"half_pixel_symmetric", Mapping::Symmetric},
                                                              {"pytorch_half_pixel", Mapping::PyTorch},
                                                              {"align_corners", Mapping::AlignCorners},
                                                              {"asymmetric", Mapping::Asymmetric},
                                                              {"tf_half_pixel_for_nn", Mapping::TfNearest},
                                                              {"tf_crop_and_resize", Mapping::Crop}});
  const auto rounding = node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::HalfDown},
                                                               {"round_prefer_ceil", Rounding::HalfUp},
                                                               {"floor", Rounding::Down},
                                                               {"ceil", Rounding::Up}});
  const int keeps_aspect =
      node.choice<int>("keep_aspect_ratio_policy", {{"stretch", 0}, {"not_larger", -1}, {"not_smaller", 1}});
  ops::Filter filter{.kind = kind_of(node),
                     .cubic_coefficient = node.real("cubic_coeff_a", -0.75),
                     .excludes_outside = node.flag("exclude_outside")};
  const bool smooths = node.flag("antialias");
  const double fill = node.real("extrapolation_value", 0);

  const Shape dims = node.integers("axes", ops::dims_from(x, 0));
  const std::optional<Value> region = node.optional_input(1);
  const std::optional<Value> scales = node.optional_input(2);
  const std::optional<Value> sizes = node.optional_input(3);
  const bool has_sizes = sizes && sizes->elements() > 0;
  require(has_sizes != (scales && scales->elements() > 0), "it takes either scales or sizes");
  std::vector<Stretch> stretches = has_sizes
                                       ? sized(x, dims, sizes->integers("its input 'sizes'"), keeps_aspect)
                                       : scaled(x, dims, scales->reals("its input 'scales'"));
  if (mapping == Mapping::Crop) {
    const std::vector<float> ends = region ? region->reals("its input 'roi'") : std::vector<float>();
    require(has_sizes && ends.size() == 2 * dims.size(),
            "cropping needs sizes, and a region with two ends for each axis");
    for (size_t k = 0; k < dims.size(); ++k)
      std::tie(stretches[k].region_start, stretches[k].region_end) =
          std::pair(ends[k], ends[k + dims.size()]);
  }

  const bool is_plain_linear = filter.kind == Kind::Linear && !smooths;
  if (const std::optional<Value> picture =
          is_plain_linear ? as_picture_of_bytes(x, stretches, mapping) : std::nullopt)
    return *picture;

  const DType dtype = x.dtype;
  if (filter.kind != Kind::Nearest) x = ops::converted(x, DType::F32);
  for (const Stretch& along : stretches) {
    filter.width = smooths ? std::max(1.0, 1.0 / along.scale) : 1;
    x = stretched(x, along, mapping, rounding, filter);
  }
  for (const Stretch& along : mapping == Mapping::Crop ? stretches : std::vector<Stretch>())
    x = with_outside_filled(x, along, fill);
  return x.dtype == dtype ? x : back_to_integers(x, dtype, is_plain_linear);
}

Value grid_sample(OnnxNode& node) {
  using ops::Border;
  const bool aligns_corners = node.flag("align_corners");
  const auto kind = node.choice<Kind>("mode", {{"linear", Kind::Linear},
                                               {"bilinear", Kind::Linear},
                                               {"nearest", Kind::Nearest},
                                               {"cubic", Kind::Cubic},
                                               {"bicubic", Kind::Cubic}});
  const auto border = node.choice<Border>(
      "padding_mode", {{"zeros", Border::Constant},
                       {"border", Border::Edge},
                       {"reflection", aligns_corners ? Border::Reflect : Border::Mirror}});
  return ops::grid_sample(node.input(0), node.input(1), kind, border, aligns_corners);
}

Value affine_grid(OnnxNode& node) {
  const Shape size = node.input(1).integers("its input 'size'");
  require(size.size() > 2, "its size needs a batch, channels and space");
  return ops::affine_grid(node.input(0), {size.begin() + 2, size.end()}, node.flag("align_corners"));
}

}  // namespace

void add_resampling(OnnxOperators& table) {
  table.begin_family("Resampling");
  table.add("Resize", resize,
            "needs sizes to crop; as in ONNX Runtime, corners align to the whole extent, and linear integers "
            "are rounded towards zero");
  table.add("Upsample", early_resize);
  table.add("GridSample", grid_sample);
  table.add("AffineGrid", affine_grid);
}

}  // namespace hone
