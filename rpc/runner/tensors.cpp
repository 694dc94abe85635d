#include "rpc/runner/tensors.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <ranges>
#include <span>
#include <stdexcept>

#include "rpc/seeded.h"
#include "runtime/copy.h"

namespace hone {
namespace {

// All bits set is a NaN both as a float and as a half.
constexpr char kPoison = static_cast<char>(0xFF);

std::span<const float> as_floats(std::string_view bytes) {
  return {reinterpret_cast<const float*>(bytes.data()), bytes.size() / sizeof(float)};
}

void fill(TensorSpec& spec, const GuardedBuffer& buffer) {
  if (!spec.data.empty()) {
    if (std::ssize(spec.data) != buffer.bytes())
      throw std::runtime_error("an input's data has the wrong size");
    std::ranges::copy(std::exchange(spec.data, {}), buffer.data());
  } else if (spec.is_float) {
    auto* values = reinterpret_cast<float*>(buffer.data());
    for (int64_t k = 0; k < spec.elements; ++k) values[k] = static_cast<float>(seeded_value(spec, k));
  } else {
    for (int64_t k = 0; k < spec.elements; ++k) {
      const auto value = static_cast<int64_t>(seeded_value(spec, k));
      std::memcpy(buffer.data() + k * spec.element_bytes, &value, spec.element_bytes);
    }
  }
}

// Calls `visit` with the offset and length in bytes of each contiguous piece of a tensor, in order.
template <typename Visit>
void for_each_piece(const TensorSpec& spec, const Visit& visit, size_t dim = 0, int64_t offset = 0) {
  const bool is_row = dim + 1 == spec.shape.size() && spec.strides.at(dim) == 1;
  if (dim < spec.shape.size() && !is_row) {
    for (int64_t k = 0; k < spec.shape[dim]; ++k)
      for_each_piece(spec, visit, dim + 1, offset + k * spec.strides.at(dim));
    return;
  }
  const int64_t count = spec.shape.empty() ? spec.elements : (is_row ? spec.shape[dim] : 1);
  if (offset < 0 || count < 0 || offset + count > spec.elements)
    throw std::runtime_error("a tensor's strides leave it");
  visit(offset * spec.element_bytes, count * spec.element_bytes);
}

// The largest magnitude, but for those that stand far above all others, as the scores that a mask rules out
// do. They would make any error in the rest look small. It walks up a histogram of exponents and stops at the
// first gap: a jump by a factor of kGap to at least kLeastOutlier, with at least one in kLeastShare of the
// values below it. Scores from -5 to 5 among masked ones of -1e9 give 5.
float largest_of_bulk(std::span<const float> values, float largest) {
  constexpr float kLeastOutlier = 4096;
  constexpr float kGap = 256;
  constexpr size_t kLeastShare = 16;
  if (largest < kLeastOutlier) return largest;
  std::array<float, 256> tops{};  // By exponent.
  std::array<size_t, 256> counts{};
  for (const float value : values) {
    const uint32_t exponent = std::bit_cast<uint32_t>(std::abs(value)) >> 23U;
    tops.at(exponent) = std::max(tops.at(exponent), std::abs(value));
    ++counts.at(exponent);
  }
  float top = 0;
  size_t below = 0;
  for (size_t exponent = 1; exponent + 1 < tops.size(); ++exponent) {
    if (counts.at(exponent) == 0) continue;
    const bool is_gap = tops.at(exponent) >= std::max(kLeastOutlier, kGap * top) && top > 1 / kGap;
    if (is_gap && below * kLeastShare >= values.size()) break;
    top = tops.at(exponent);
    below += counts.at(exponent);
  }
  return top;
}

void summarize_floats(std::span<const float> values, OutputSummary& summary) {
  float least = INFINITY;
  float most = -INFINITY;
  for (const float value : values) {
    if (std::isfinite(value)) {
      least = std::min(least, value);
      most = std::max(most, value);
    } else {
      ++(std::isnan(value) ? summary.nans : summary.infinities);
    }
  }
  summary.largest = least <= most ? largest_of_bulk(values, std::max(-least, most)) : 0;
  summary.at_least = std::ranges::count(values, least);
  summary.at_most = std::ranges::count(values, most);
}

int64_t integer_at(std::string_view bytes, size_t number, const TensorSpec& spec) {
  uint64_t bits = 0;
  std::memcpy(&bits, &bytes[number * spec.element_bytes], spec.element_bytes);
  const int unused = spec.is_unsigned ? 0 : 64 - 8 * spec.element_bytes;
  return static_cast<int64_t>(bits << unused) >> unused;
}

void summarize_integers(std::string_view bytes, const TensorSpec& spec, OutputSummary& summary) {
  const auto values = std::views::iota(size_t{0}, bytes.size() / spec.element_bytes) |
                      std::views::transform([&](size_t k) { return integer_at(bytes, k, spec); });
  summary.at_least = std::ranges::count(values, std::ranges::min(values));
  summary.at_most = std::ranges::count(values, std::ranges::max(values));
}

std::string compare_integers(std::string_view got, std::string_view wanted, const TensorSpec& spec) {
  if (got == wanted) return {};
  for (size_t k = 0; k < got.size() / spec.element_bytes; ++k) {
    const int64_t a = integer_at(got, k, spec);
    const int64_t b = integer_at(wanted, k, spec);
    if (a != b && (spec.steps_allowed == 0 || std::abs(a - b) > spec.steps_allowed))
      return "the element at " + std::to_string(k) + " is " + std::to_string(a) + " and not " +
             std::to_string(b);
  }
  return {};
}

// Poison stays poison.
void narrow(const GuardedBuffer& floats, const GuardedBuffer& halves, hone_float_form form) {
  hone_copy_in(halves.data(), floats.data(), floats.bytes(), form);
}

// An element may be off by `share` of `scale` or of its own size. A NaN is a value, unless it is the poison.
std::string compare_floats(std::span<const float> got, std::span<const float> wanted, float share,
                           float scale) {
  // Written without branches, so that the usual case, in which all is well, runs as vectors.
  const auto differs = [&](size_t k) {
    const float tolerance = share * std::min(std::max(scale, std::abs(wanted[k])), FLT_MAX);
    const int are_nans = static_cast<int>(std::isnan(got[k])) & static_cast<int>(std::isnan(wanted[k])) &
                         static_cast<int>(std::bit_cast<uint32_t>(got[k]) != UINT32_MAX);
    return static_cast<int>(got[k] != wanted[k]) &
           static_cast<int>(!(std::abs(got[k] - wanted[k]) <= tolerance)) & (1 - are_nans);
  };
  int count = 0;
  for (size_t k = 0; k < got.size(); ++k) count += differs(k);
  if (count == 0) return {};
  size_t first = 0;
  while (differs(first) == 0) ++first;
  std::array<char, 128> fault{};
  std::snprintf(fault.data(), fault.size(), "%d element(s) differ; the first, at %zu, is %g and not %g",
                count, first, got[first], wanted[first]);
  return fault.data();
}

}  // namespace

// Mapped, not from the heap, so that the system has the memory back as soon as the host drops it.
GuardedBuffer::GuardedBuffer(int64_t bytes) : bytes_(bytes) {
  // As a library gets its arena; see runtime/libc.h.
  constexpr size_t kHugePageBytes = size_t{2} << 20;
  const auto whole = static_cast<size_t>(bytes + 2 * kGuardBytes);
  const size_t slack = whole > kHugePageBytes ? kHugePageBytes : 0;
  void* const mapped =
      bytes < 0 || bytes > PTRDIFF_MAX / 2
          ? MAP_FAILED
          : mmap(nullptr, whole + slack, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED)
    throw std::runtime_error("the device has no memory for a tensor of " + std::to_string(bytes) + " bytes");
  char* start = static_cast<char*>(mapped);
  size_t kept = whole;
  if (slack > 0) {
    // Both cuts fall on any system's pages.
    constexpr size_t kLargestPageBytes = size_t{64} << 10;
    const size_t lead = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
    kept = std::min((whole + kLargestPageBytes - 1) / kLargestPageBytes * kLargestPageBytes,
                    whole + slack - lead);
    // The mapping was a huge page too long, so that it can be trimmed to start on one.
    start += lead;
    munmap(mapped, lead);
    munmap(start + kept, whole + slack - lead - kept);
    madvise(start, whole, MADV_HUGEPAGE);
  }
  memory_ = {start, {kept}};
  std::memset(start, kPoison, whole);
}

void GuardedBuffer::Unmap::operator()(char* start) const {
  munmap(start, bytes);
}

char* GuardedBuffer::data() const {
  return memory_.get() + kGuardBytes;
}

void GuardedBuffer::poison() const {
  std::memset(data(), kPoison, bytes_);
}

bool GuardedBuffer::has_intact_guards() const {
  const auto is_intact = [](const char* zone) {
    return std::count(zone, zone + kGuardBytes, kPoison) == kGuardBytes;
  };
  return is_intact(memory_.get()) && is_intact(data() + bytes_);
}

TaskTensors::TaskTensors(AddTask task) : task_(std::move(task)) {
  for (std::vector<TensorSpec>* specs : {&task_.inputs, &task_.outputs}) {
    for (TensorSpec& spec : *specs) {
      const bool has_size =
          spec.is_float ? spec.element_bytes == 4 : spec.element_bytes >= 1 && spec.element_bytes <= 8;
      if (!has_size || spec.elements < 0 || spec.elements > INT32_MAX)
        throw std::runtime_error("a tensor has an impossible size");
      pointers_.push_back(buffers_.emplace_back(spec.elements * spec.element_bytes).data());
      if (specs == &task_.inputs) fill(spec, buffers_.back());
    }
  }
}

std::vector<void*> TaskTensors::narrow_pointers() {
  halves_.resize(buffers_.size());
  std::vector<void*> pointers = pointers_;
  for (size_t k = 0; k < buffers_.size(); ++k) {
    std::optional<GuardedBuffer>& copy = halves_[k];
    if (form_of(k) != HONE_AS_IS && !copy)
      narrow(buffers_[k], copy.emplace(buffers_[k].bytes() / 2), form_of(k));
    if (copy) pointers[k] = copy->data();
  }
  return pointers;
}

void TaskTensors::narrow_outputs() const {
  for (size_t k = input_count(); k < halves_.size(); ++k) {
    if (const std::optional<GuardedBuffer>& copy = halves_[k]) narrow(buffers_[k], *copy, form_of(k));
  }
}

bool TaskTensors::widen_outputs() const {
  bool is_intact = true;
  for (size_t k = 0; k < halves_.size(); ++k) {
    const std::optional<GuardedBuffer>& copy = halves_[k];
    if (!copy) continue;
    is_intact = is_intact && copy->has_intact_guards();
    if (k >= input_count())
      hone_copy_out(buffers_[k].data(), copy->data(), 0, buffers_[k].bytes(), form_of(k));
  }
  return is_intact;
}

void TaskTensors::poison_outputs() {
  for (size_t k = 0; k < task_.outputs.size(); ++k) {
    output(k).poison();
    if (task_.outputs[k].is_float || reference_.empty()) continue;
    // Any one integer could be the right one, but none that is half the range away.
    const char* right = reference_[k].data();
    for_each_piece(task_.outputs[k], [&](int64_t offset, int64_t bytes) {
      std::transform(right, right + bytes, output(k).data() + offset,
                     [](char byte) { return static_cast<char>(byte ^ 0x80); });
      right += bytes;
    });
  }
}

std::vector<OutputSummary> TaskTensors::keep_as_reference(const std::vector<Offsets>& samples) {
  reference_ = output_data();
  scales_.clear();
  std::vector<OutputSummary> summaries(reference_.size());
  for (size_t k = 0; k < summaries.size(); ++k) {
    const TensorSpec& spec = task_.outputs[k];
    for (const int64_t offset : samples.at(k).values)
      summaries[k].samples += reference_[k].substr(offset * spec.element_bytes, spec.element_bytes);
    if (spec.is_float) summarize_floats(as_floats(reference_[k]), summaries[k]);
    if (spec.element_bytes <= 2) summarize_integers(reference_[k], spec, summaries[k]);
    scales_.push_back(static_cast<float>(summaries[k].largest));
  }
  return summaries;
}

std::string TaskTensors::without_gaps(size_t number) const {
  std::string data;
  data.reserve(output(number).bytes());
  for_each_piece(task_.outputs[number],
                 [&](int64_t offset, int64_t bytes) { data.append(output(number).data() + offset, bytes); });
  return data;
}

std::vector<std::string> TaskTensors::output_data() const {
  std::vector<std::string> data;
  data.reserve(task_.outputs.size());
  for (size_t k = 0; k < task_.outputs.size(); ++k) data.push_back(without_gaps(k));
  return data;
}

std::string TaskTensors::check_guards() const {
  bool is_intact = std::ranges::all_of(buffers_, &GuardedBuffer::has_intact_guards);
  for (size_t k = 0; k < task_.outputs.size(); ++k) {
    int64_t gap = 0;
    for_each_piece(task_.outputs[k], [&](int64_t offset, int64_t bytes) {
      for (; gap < offset; ++gap) is_intact = is_intact && output(k).data()[gap] == kPoison;
      gap += bytes;
    });
  }
  return is_intact ? "" : "it wrote outside a tensor";
}

std::string TaskTensors::check_outputs() const {
  if (reference_.empty()) throw std::runtime_error("the task has no reference to check against");
  for (size_t k = 0; k < reference_.size(); ++k) {
    const TensorSpec& spec = task_.outputs[k];
    const std::string gathered = spec.shape.empty() ? "" : without_gaps(k);
    const std::string_view got =
        spec.shape.empty() ? std::string_view(output(k).data(), output(k).bytes()) : gathered;
    const std::string fault = spec.is_float ? compare_floats(as_floats(got), as_floats(reference_[k]),
                                                             static_cast<float>(task_.tolerance), scales_[k])
                                            : compare_integers(got, reference_[k], spec);
    if (!fault.empty()) return "output " + std::to_string(k) + ": " + fault;
  }
  return {};
}

}  // namespace hone
