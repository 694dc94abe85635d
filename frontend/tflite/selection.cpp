// Lowers the TFLite operators that sort and search.
#include "frontend/ops/selection.h"

#include <flatbuffers/flexbuffers.h>

#include <cmath>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "frontend/tflite/call.h"
#include "ir/limits.h"

namespace hone {
namespace {

Expr only_size(const Value& x) {
  return ops::reshape(x, {}).sizes()[0];
}

Results top_k(const TfliteCall& call) {
  const Value x = call.input(0);
  const Value places = ops::top_places(x, x.dim(-1), only_size(call.input(1)));
  return std::vector{ops::gather_elements(x, places, x.dim(-1)), places};
}

Results unique(const TfliteCall& call) {
  const Value x = call.input(0);
  require(x.rank() == 1, "it takes one dimension");
  const ops::Distinct distinct = ops::distinct_slices(x, false);
  return std::vector{ops::gather(x, distinct.first_places, 0), distinct.numbers};
}

// Results have a fixed length, with zeros after what was found.
struct Found {
  Value places;  // With -1 for those.

  Value is_found() const {
    return ops::map(places, [](const Expr& place) { return place >= 0; });
  }
  Value count() const { return ops::reduce(Reduce::Sum, ops::converted(is_found(), DType::I32), {0}); }
  Value pick(const Value& x) const {
    const Value picked = ops::gather(x, ops::map(places, ops::relu), 0);
    return ops::where(ops::along(is_found(), 0, picked.rank()), picked, x.graph->integers({}, {0}, x.dtype));
  }
};

Found found_in(const Value& places, int64_t length) {
  const Value listed = ops::reshape(places, {-1});
  return {ops::pad(listed, {0}, {length - listed.elements()}, ops::Border::Constant, -1)};
}

Results non_max_suppression(const TfliteCall& call, bool gives_scores) {
  const Value scores = call.input(1);
  require(!gives_scores || call.input(5).reals("its sigma") == std::vector{0.F},
          "soft suppression is not supported");
  const int64_t most = std::clamp<int64_t>(call.input(2).integer("its most boxes"), 0, kMaxElements);
  const Value passing = ops::zip(scores, call.input(4), [](const Expr& score, const Expr& bar) {
    return select(score > bar, score, -INFINITY);
  });
  // Here an overlap that equals the threshold suppresses too.
  const Value overlap =
      ops::map(call.input(3), [](const Expr& bar) { return min(bar * (1 - 0x1p-24), bar - 0x1p-126); });
  const Found found = found_in(
      ops::suppress(ops::unsqueeze(call.input(0), {0}), ops::unsqueeze(passing, {0, 1}), overlap, most),
      most);
  std::vector<Value> results{ops::map(found.places, ops::relu), ops::reshape(found.count(), {})};
  if (gives_scores) results.insert(results.begin() + 1, found.pick(scores));
  return results;
}

// The end of every SSD from TensorFlow's Object Detection API.
class Detections {
 public:
  explicit Detections(const TfliteCall& call) : call_(call), options_(options_of(call)) {}

  std::vector<Value> run() const {
    const Value all = call_.input(1);
    const int64_t classes = count("num_classes");
    require(all.rank() == 3 && all.shape[0] == 1 && classes <= all.shape[2],
            "its scores do not fit its classes");
    const Value scores = ops::squeeze(ops::slice(all, 2, all.shape[2] - classes, all.shape[2]), {0});
    const Value boxes = decoded_boxes();
    std::vector<Value> results =
        options_["use_regular_nms"].AsBool() ? class_by_class(boxes, scores) : by_best_class(boxes, scores);
    for (size_t k = 0; k < 3; ++k) {
      Shape more(results[k].rank(), 0);
      more[0] = count("max_detections") * count("max_classes_per_detection") - results[k].shape[0];
      results[k] = ops::unsqueeze(ops::pad(results[k], Shape(more.size(), 0), more, ops::Border::Constant,
                                           literal(results[k].dtype, 0)),
                                  {0});
    }
    for (Value& result : results) result = ops::converted(result, DType::F32);
    return results;
  }

 private:
  static flexbuffers::Map options_of(const TfliteCall& call) {
    const auto* bytes = call.op.custom_options();
    require(bytes != nullptr && flexbuffers::VerifyBuffer(bytes->data(), bytes->size()),
            "its options are missing; the file is damaged");
    return flexbuffers::GetRoot(bytes->data(), bytes->size()).AsMap();
  }

  int64_t count(const char* name) const {
    const int64_t number = options_[name].AsInt64();
    require(number >= 1 && number <= kMaxElements, "its {} must be positive", name);
    return number;
  }

  // An encoding moves and stretches its anchor, and both are y, x, height and width.
  Value decoded_boxes() const {
    const Value codes = call_.input(0);
    const Value anchors = call_.input(2);
    require(codes.rank() == 3 && codes.shape[2] >= 4 && anchors.shape == Shape{codes.shape[1], 4},
            "its boxes do not fit its anchors");
    return call_.graph.compute(anchors.shape, [&](const Indices& at) {
      const Expr way = at[1] % 2;
      const auto scale = [&](const char* down, const char* across) {
        return select(way < 1, options_[down].AsDouble(), options_[across].AsDouble());
      };
      const Expr size = anchors[{at[0], way + 2}];
      const Expr centre = codes[{0, at[0], way}] / scale("y_scale", "x_scale") * size + anchors[{at[0], way}];
      const Expr half =
          apply(Op::Exp, {codes[{0, at[0], way + 2}] / scale("h_scale", "w_scale")}) * 0.5 * size;
      return centre + select(at[1] < 2, -half, half);
    });
  }

  // `scores` is [classes, boxes], and so is the result but for its length.
  Value suppressed(const Value& boxes, const Value& scores, int64_t most) const {
    const Value passing = ops::map(scores, [&](const Expr& score) {
      return select(score >= options_["nms_score_threshold"].AsDouble(), score, -INFINITY);
    });
    return ops::squeeze(ops::suppress(ops::unsqueeze(boxes, {0}), ops::unsqueeze(passing, {0}),
                                      call_.graph.reals({}, {options_["nms_iou_threshold"].AsFloat()}), most),
                        {0});
  }

  std::vector<Value> by_best_class(const Value& boxes, const Value& scores) const {
    const int64_t most = count("max_detections");
    const Found found = found_in(
        suppressed(boxes, ops::transpose(ops::reduce(Reduce::Max, scores, {1}), {1, 0}), most), most);
    const int64_t each = count("max_classes_per_detection");
    const Value own = found.pick(scores);
    const Value classes = ops::top_places(own, 1, each);
    const Value found_classes =
        ops::where(ops::unsqueeze(found.is_found(), {1}), classes, call_.graph.integers({}, {0}, DType::I32));
    return {ops::reshape(ops::expand(ops::unsqueeze(found.pick(boxes), {1}), {most, each, 4}), {-1, 4}),
            ops::reshape(found_classes, {-1}), ops::reshape(ops::gather_elements(own, classes, 1), {-1}),
            found.count()};
  }

  std::vector<Value> class_by_class(const Value& boxes, const Value& scores) const {
    const Value by_class = ops::transpose(scores, {1, 0});
    const Value kept = suppressed(
        boxes, by_class, options_["detections_per_class"].IsNull() ? 100 : count("detections_per_class"));
    const Value listed = ops::reshape(kept, {-1});
    const Value own_scores =
        ops::zip(ops::reshape(ops::gather_elements(by_class, kept, 1), {-1}), listed,
                 [](const Expr& score, const Expr& box) { return select(box >= 0, score, -INFINITY); });
    const int64_t most = count("max_detections");
    const Value best = ops::top_places(own_scores, 0, std::min(most, listed.elements()));
    const Found found =
        found_in(ops::zip(best, ops::gather(listed, best, 0),
                          [](const Expr& place, const Expr& box) { return select(box >= 0, place, -1); }),
                 most);
    return {found.pick(ops::gather(boxes, listed, 0)),
            ops::map(found.places, [&](const Expr& place) { return max(place, 0) / kept.shape[1]; }),
            found.pick(own_scores), found.count()};
  }

  const TfliteCall& call_;
  flexbuffers::Map options_;
};

}  // namespace

void add_selection(TfliteOperators& table) {
  table.begin_family("Sorting and searching");
  table.add("TOPK_V2", top_k);
  table.add("WHERE", [](const TfliteCall& call) {
    return ops::converted(ops::transpose(ops::non_zero(call.input(0)), {1, 0}), DType::I64);
  });
  table.add("UNIQUE", unique);
  table.add("NON_MAX_SUPPRESSION_V4",
            [](const TfliteCall& call) { return non_max_suppression(call, false); });
  table.add(
      "NON_MAX_SUPPRESSION_V5", [](const TfliteCall& call) { return non_max_suppression(call, true); },
      "no soft suppression");
  table.add("TFLite_Detection_PostProcess", [](const TfliteCall& call) { return Detections(call).run(); });
}

}  // namespace hone
