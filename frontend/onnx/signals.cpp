// Lowers ONNX's Fourier transforms, and the windows and filters that go with them.
#include <cmath>
#include <numbers>

#include "frontend/onnx/node.h"
#include "frontend/ops/elementwise.h"
#include "frontend/ops/fourier.h"
#include "frontend/ops/movement.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"

namespace hone {
namespace {

constexpr int64_t kMostInTable = kMaxElements >> 6;

Value dft(OnnxNode& node) {
  const Value x = node.input(0);
  const int64_t usual_axis = node.opset() < 20 ? node.integer("axis", 1) : -2;
  const int dim = x.dim(node.optional_input(2) ? node.input(2).integer("its axis") : usual_axis);
  ops::Transform transform{x.shape[dim], node.flag("inverse"), node.flag("onesided")};
  if (transform.is_inverse && transform.is_one_sided) transform.points = 2 * (transform.points - 1);
  if (node.optional_input(1)) transform.points = node.input(1).integer("its length");
  require(dim < x.rank() - 1, "its last dimension is for the parts of complex numbers");
  Shape order = ops::dims_from(x, 0);
  std::swap(order[dim], order[x.dim(-2)]);
  return ops::transpose(ops::fourier(ops::transpose(x, order), transform), order);
}

Value stft(OnnxNode& node) {
  const Value signal = node.input(0).rank() == 2 ? ops::unsqueeze(node.input(0), {2}) : node.input(0);
  const std::optional<Value> window = node.optional_input(2);
  const int64_t usual_length = window ? window->elements() : signal.shape[signal.dim(1)];
  const int64_t length = node.optional_input(3) ? node.input(3).integer("its frame length") : usual_length;
  const Value frames = ops::frames_of(signal, length, node.input(1).integer("its step"));
  return ops::fourier(window ? ops::zip(frames, ops::reshape(*window, {-1, 1}), Op::Mul) : frames,
                      {length, false, node.flag("onesided", true)});
}

Value in_output_type(OnnxNode& node, Shape shape, const std::vector<float>& values) {
  return cast_to_onnx(node.graph().reals(std::move(shape), values),
                      node.integer("output_datatype", onnx_type_of(DType::F32)));
}

// The sum of terms[k] * cos(k * angle), over one turn.
Value window(const std::vector<double>& terms, OnnxNode& node) {
  const int64_t size = node.input(0).integer("its size");
  require(size >= 0 && size <= kMostInTable, "its size {} is not supported", size);
  const auto period = static_cast<double>(node.flag("periodic", true) ? size : size - 1);
  std::vector<float> values;
  for (int place = 0; place < size; ++place) {
    double sum = 0;
    for (int k = 0; k < std::ssize(terms); ++k)
      sum += terms[k] * std::cos(2 * std::numbers::pi * k * place / period);
    values.push_back(static_cast<float>(sum));
  }
  return in_output_type(node, {size}, values);
}

// Triangles between bins of the spectrum that are evenly spaced on the mel scale.
Value mel_weights(OnnxNode& node) {
  const int64_t bands = node.input(0).integer("its number of bands");
  const int64_t points = node.input(1).integer("its length");
  const auto rate = static_cast<double>(node.input(2).integer("its sample rate"));
  const int64_t bins = points / 2 + 1;
  require(bands > 0 && points > 0 && bins <= kMostInTable / bands && rate > 0, "its sizes are not supported");
  const auto mel_at = [&](size_t number) {
    return 2595 * std::log10(1 + ops::reshape(node.input(number), {}).reals("its edge")[0] / 700.0);
  };
  const auto edge = [&, low = mel_at(3), high = mel_at(4)](int64_t number) {
    const double mel = std::lerp(low, high, static_cast<double>(number) / static_cast<double>(bands + 2));
    return std::floor(static_cast<double>(points + 1) * 700 * (std::pow(10, mel / 2595) - 1) / rate);
  };
  std::vector<float> weights;
  for (int bin = 0; bin < bins; ++bin) {
    for (int64_t band = 0; band < bands; ++band) {
      const double peak = edge(band + 1);
      const double foot = edge(bin < peak ? band : band + 2);
      weights.push_back(
          bin == peak ? 1
                      : static_cast<float>(foot == peak ? 0 : std::max((bin - foot) / (peak - foot), 0.0)));
    }
  }
  return in_output_type(node, {bins, bands}, weights);
}

}  // namespace

void add_signals(OnnxOperators& table) {
  table.begin_family("Signals");
  table.add("DFT", dft, "up to 8,192 points");
  table.add("STFT", stft, "the same");
  table.add("HannWindow", std::bind_front(window, std::vector{0.5, -0.5}));
  table.add("HammingWindow", [](OnnxNode& node) {
    const double usual = node.opset() < 29 ? 25.0 / 46 : 0.54;
    return window({node.real("alpha", usual), -node.real("beta", 1 - usual)}, node);
  });
  table.add("BlackmanWindow", std::bind_front(window, std::vector{0.42, -0.5, 0.08}));
  table.add("MelWeightMatrix", mel_weights);
}

}  // namespace hone
