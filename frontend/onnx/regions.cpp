// Lowers the ONNX operators that read or write parts of an image which the data or a window picks.
#include <cmath>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/ops/scatter.h"
#include "frontend/ops/windows.h"
#include "ir/limits.h"

namespace hone {
namespace {

// One of the two neighbours of a coordinate, and its share.
struct Neighbour {
  Expr index;
  Expr weight;
};

Neighbour neighbour_of(const Expr& place, const Expr& which) {
  const Expr below = apply(Op::Floor, {place});
  return {cast(DType::I32, clamp(below, -2, kMaxElements)) + which,
          select(which < 1, 1 - (place - below), place - below)};
}

// Along one dimension of a region: which element a sample reads, and with what weight. Both are
// [regions, bins, samples, 2]; a sample that the region does not take has the weight -1.
struct RegionSamples {
  Value indices;
  Value weights;
};

RegionSamples samples_along(OnnxNode& node, int corner, int64_t extent, int64_t bins) {
  GraphBuilder& graph = node.graph();
  const Value regions = node.input(1);
  const bool is_centred =
      node.opset() >= 16 && node.choice<bool>("coordinate_transformation_mode",
                                              {{"half_pixel", true}, {"output_half_pixel", false}});
  const int64_t ratio = node.integer("sampling_ratio", 0);
  require(ratio >= 0 && bins > 0, "its sizes must be positive");
  const auto edge = [&](int number) {
    return ops::unfused(regions[{axis(0), number}] * node.real("spatial_scale", 1)) - (is_centred ? 0.5 : 0);
  };
  const Expr length = edge(corner + 2) - edge(corner);
  const Expr bin = (is_centred ? length : max(length, 1)) / bins;
  // Without a ratio there is about a sample for each element, for a region of up to twice the image.
  const Expr samples = ratio > 0 ? Expr(static_cast<double>(ratio)) : apply(Op::Ceil, {bin});
  const int64_t most = ratio > 0 ? ratio : ceil_div(2 * extent, bins);
  const Value counts =
      graph.compute({regions.shape[0]}, [&](const Indices&) { return cast(DType::I32, samples); });
  if (ratio == 0)
    graph.check(ops::reshape(ops::reduce(Reduce::Max, counts, {0}), {})[{}] <= most, Fault::OverCapacity,
                "a region is over twice the size of the image; give it a sampling_ratio");
  const Expr place =
      edge(corner) + cast(DType::F32, axis(1)) * bin + (cast(DType::F32, axis(2)) + 0.5) * bin / samples;
  const Neighbour own = neighbour_of(clamp(place, 0, extent - 1), axis(3));
  const Shape shape{regions.shape[0], bins, most, 2};
  return {graph.compute(shape, [&](const Indices&) { return clamp(own.index, 0, extent - 1); }),
          graph.compute(shape, [&](const Indices& at) {
            return select(at[2] < counts[{at[0]}], select(place < -1 || place > extent, 0, own.weight), -1);
          })};
}

// As in ONNX Runtime, the maximum is over the weighted neighbours of all samples.
Value roi_align(OnnxNode& node) {
  const Value x = ops::fixed(node.input(0));
  const Value images = node.input(2);
  require(x.rank() == 4 && node.input(1).shape == Shape{images.elements(), 4},
          "it takes images of 4 dimensions, and four numbers and an image for each region");
  const bool takes_mean = node.choice<bool>("mode", {{"avg", true}, {"max", false}});
  const RegionSamples rows = samples_along(node, 1, x.shape[2], node.integer("output_height", 1));
  const RegionSamples columns = samples_along(node, 0, x.shape[3], node.integer("output_width", 1));
  const Shape shape{images.elements(), x.shape[1], rows.indices.shape[1], columns.indices.shape[1]};
  const Value pooled = node.graph().reduce(
      takes_mean ? Reduce::Sum : Reduce::Max, shape, {rows.indices.shape[2], 2, columns.indices.shape[2], 2},
      [&](const Indices& at) {
        const Indices row{at[0], at[2], at[4], at[5]};
        const Indices column{at[0], at[3], at[6], at[7]};
        const Expr value = x[{ops::checked_index(images[{at[0]}], x.extent(0)), at[1],
                              clamp(rows.indices[row], 0, x.shape[2] - 1),
                              clamp(columns.indices[column], 0, x.shape[3] - 1)}];
        return select(rows.weights[row] >= 0 && columns.weights[column] >= 0,
                      value * (rows.weights[row] * columns.weights[column]), takes_mean ? 0.0 : -INFINITY);
      });
  const auto taken = [](const RegionSamples& own) {
    return ops::reduce(Reduce::Sum,
                       ops::map(ops::slice(ops::slice(own.weights, 1, 0, 1), 3, 0, 1),
                                [](const Expr& weight) { return cast(DType::F32, weight >= 0); }),
                       {2});
  };
  return ops::zip(pooled, ops::zip(taken(rows), taken(columns), Op::Mul),
                  [&](const Expr& value, const Expr& count) {
                    return select(count > 0, takes_mean ? value / count : value, 0);
                  });
}

// Each tap reads the image between its elements, at its own offset. The samples then meet the weights as in
// any convolution.
Value deformable_convolution(OnnxNode& node) {
  GraphBuilder& graph = node.graph();
  const Value x = ops::fixed(node.input(0));
  const Value weights = node.input(1);
  const Value offsets = node.input(2);
  const ops::Windows windows = windows_of(node, x, weights);
  const int64_t offset_groups = node.integer("offset_group", 1);
  require(x.rank() == 4 && offsets.rank() == 4 && offset_groups > 0 && x.shape[1] % offset_groups == 0,
          "it takes images of 2 dimensions, whose channels fit its groups");
  const int64_t taps = windows[0].taps * windows[1].taps;
  const Value samples = graph.reduce(
      Reduce::Sum, {x.shape[0], x.shape[1], taps, offsets.shape[2], offsets.shape[3]}, {2, 2},
      [&](const Indices& at) {
        const Expr tap = at[1] / (x.shape[1] / offset_groups) * taps + at[2];
        Expr weight = node.optional_input(4) ? node.input(4)[{at[0], tap, at[3], at[4]}] : 1.0;
        Indices source{at[0], at[1]};
        for (const int k : {0, 1}) {
          const ops::Window& window = windows[k];
          const Expr own_tap = k == 0 ? at[2] / windows[1].taps : at[2] % windows[1].taps;
          const Expr start = at[3 + k] * window.stride + own_tap * window.dilation - window.pad_before;
          const Neighbour own =
              neighbour_of(cast(DType::F32, start) + offsets[{at[0], tap * 2 + k, at[3], at[4]}], at[5 + k]);
          weight = weight * select(own.index >= 0 && own.index < x.shape[2 + k], own.weight, 0);
          source.push_back(clamp(own.index, 0, x.shape[2 + k] - 1));
        }
        return x[source] * weight;
      });
  const Value channels = ops::reshape(samples, {x.shape[0], -1, offsets.shape[2], offsets.shape[3]});
  return ops::convolution(channels, ops::reshape(weights, {weights.shape[0], -1, 1, 1}),
                          node.optional_input(3), ops::make_windows(channels, {1, 1}, {1, 1}, {1, 1}),
                          node.integer("group", 1));
}

// Adds each column's block into the image, where its window lies.
Value columns_to_image(OnnxNode& node) {
  const Value x = ops::fixed(node.input(0));
  const Shape image = node.input(1).integers("its image shape");
  const Shape block = node.input(2).integers("its block shape");
  const size_t rank = image.size();
  const Shape pads = node.integers("pads", Shape(2 * rank, 0));
  Value like{.shape = {1, 1}};
  like.shape.insert(like.shape.end(), image.begin(), image.end());
  const ops::Windows windows = ops::make_windows(like, block, node.integers("strides", Shape(rank, 1)),
                                                 node.integers("dilations", Shape(rank, 1)));
  require(x.rank() == 3 && pads.size() == 2 * rank && std::ranges::min(pads) >= 0 &&
              std::max(std::ranges::max(pads), std::ranges::max(image)) <= kMaxElements,
          "its sizes do not fit each other");
  Shape places;
  for (size_t k = 0; k < rank; ++k)
    places.push_back((image[k] + pads[k] + pads[rank + k] - windows[k].span()) / windows[k].stride + 1);
  Shape shape{x.shape[0], -1};
  for (const Shape& each : {block, places}) shape.insert(shape.end(), each.begin(), each.end());
  const Value blocks = ops::reshape(x, shape);
  std::copy_n(blocks.shape.begin(), 2, like.shape.begin());
  return node.graph().reduce(Reduce::Sum, like.shape, block, [&](const Indices& at) {
    Indices source{at[0], at[1]};
    source.insert(source.end(), at.begin() + like.rank(), at.end());
    Expr is_inside = boolean(true);
    for (size_t k = 0; k < rank; ++k) {
      const Expr start = at[2 + k] + pads[k] - source[2 + k] * windows[k].dilation;
      const Expr place = start / windows[k].stride;
      is_inside = is_inside && equal(start % windows[k].stride, 0) && place >= 0 && place < places[k];
      source.push_back(clamp(place, 0, places[k] - 1));
    }
    return select(is_inside, blocks[source], 0);
  });
}

// The indices are offsets in the result.
Value max_unpool(OnnxNode& node) {
  const Value x = ops::fixed(node.input(0));
  const ops::Windows windows = windows_of(node, x);
  Shape shape = x.shape;
  for (size_t k = 0; k < windows.size(); ++k)
    shape[2 + k] = (shape[2 + k] - 1) * windows[k].stride + windows[k].span() - windows[k].pad_before -
                   windows[k].pad_after;
  shape = node.integers_from("output_shape", 2, shape);
  const Value zeros = ops::reshape(ops::expand(node.graph().integers({}, {0}, x.dtype), shape), {-1});
  return ops::reshape(
      ops::scatter_elements(zeros, ops::reshape(node.input(1), {-1}), ops::reshape(x, {-1}), 0, Reduce::None),
      shape);
}

}  // namespace

void add_regions(OnnxOperators& table) {
  table.begin_family("Regions");
  table.add("RoiAlign", roi_align);
  table.add("DeformConv", deformable_convolution, "2 dimensions of space");
  table.add("Col2Im", columns_to_image);
  table.add("MaxUnpool", max_unpool);
}

}  // namespace hone
