#include "schedules/lower.h"

#include <algorithm>
#include <optional>
#include <ranges>
#include <utility>

#include "ir/builder.h"
#include "ir/simplify.h"
#include "ir/work.h"
#include "schedules/loops.h"
#include "schedules/rewrites/dots.h"
#include "schedules/rewrites/flatten.h"
#include "schedules/rewrites/merge_axes.h"
#include "schedules/rewrites/rewrites.h"
#include "schedules/summarize.h"
#include "support/error.h"

namespace hone {
namespace {

// Inlining copies a stage once for each distinct read; these bound what a chain of stencils can grow to.
constexpr size_t kMaxInlinedReads = 64;
constexpr int kMaxInlinedNodes = 4000;
// By rule, arithmetic is inlined until each element would be computed this often.
constexpr double kMaxRecompute = 1.5;

// A nest whose expressions still read tensors.
struct OpenNest {
  Nest nest;
  Indices stored_at;
  Expr is_wanted = boolean(true);  // False in the rows of a band that lie outside the tensor.
};

// One distinct read of a tensor, in the term or in the value of an open nest.
struct Use {
  size_t nest;
  Expr access;
  bool in_term;
};

// The dimension that bands divide, whose indices are called rows; the rank if every extent is 1.
int first_long_dim(const Shape& shape) {
  return static_cast<int>(std::ranges::find_if(shape, [](int64_t extent) { return extent > 1; }) -
                          shape.begin());
}

int distinct_nodes(const Expr& expr) {
  int count = 0;
  visit(expr, [&](const Expr&) { ++count; });
  return count;
}

bool sums_products_of_halves(const Nest& nest, const std::vector<Buffer>& buffers) {
  return nest.reduce == Reduce::Sum && is_float(nest.term.dtype()) && nest.term.op() == Op::Mul &&
         std::ranges::all_of(find_all(nest.term, Op::Load),
                             [&](const Expr& load) { return buffers[load.id()].form == FloatForm::Half; });
}

// The rewrites come first, and may add stages. Then stages are placed from the outputs back, so that all the
// reads of a stage are known when its turn comes. A stored or banded stage opens a nest, and an inlined one
// is substituted into the open nests that read it. For relu(conv + bias):
//
//   relu is an output, and opens a nest:  value = max(biased[i], 0)
//   biased is inlined:                    value = max(conv[i] + bias[i], 0)
//   conv is inlined with its reduction:   value = max(Reduced + bias[i], 0), term = x[i + k] * w[k]
//
// That is all there is to fusing an epilogue. Last, each nest is flattened, regrouped and summarized.
class Lowering {
 public:
  Lowering(const Task& task, const Structure& requested)
      : requested_(requested),
        source_(apply_rewrites(task, requested)),
        is_constant_(constant_tensors(source_.task)) {}

  Program run() {
    declare_buffers();
    const std::vector<int> stages = source_.task.stages();
    for (const int stage : std::views::reverse(stages)) place(stage);

    // Nests were opened readers first. A step has its leader's number, so this puts producers before their
    // readers and keeps the nests of each step together.
    std::ranges::reverse(open_);
    std::ranges::stable_sort(open_, {}, [](const OpenNest& each) { return each.nest.step; });
    for (const OpenNest& each : open_) {
      const bool is_constant = is_constant_[each.nest.buffer];
      Nest nest = drop_unit_axes(flatten(each.nest, each.stored_at, each.is_wanted, layouts_));
      if (!is_constant && program_.structure.at(nest.stage).merge)
        nest = merge_axes(split_axes(std::move(nest)));
      nest = with_words(std::move(nest), program_);
      nest.may_sum_in_half = !is_constant && source_.task.precision == Precision::Fp16Math &&
                             sums_products_of_halves(nest, program_.buffers);
      nest.summary = summarize(nest, program_.buffers);
      (is_constant ? program_.constant_nests : program_.nests).push_back(std::move(nest));
    }
    return std::move(program_);
  }

 private:
  void declare_buffers() {
    for (size_t k = 0; k < source_.task.tensors.size(); ++k) {
      const Tensor& tensor = source_.task.tensors[k];
      program_.buffers.push_back({.name = tensor.name,
                                  .dtype = tensor.dtype,
                                  .elements = tensor.storage_elements(),
                                  .is_constant = is_constant_[k],
                                  .form = source_.bfloat_operands.contains(static_cast<int>(k))
                                              ? FloatForm::Bfloat
                                              : FloatForm::Single});
      layouts_.push_back(
          {.shape = tensor.shape, .strides = tensor.layout(), .origin = Indices(tensor.shape.size())});
    }
    for (const std::vector<int>& positions : {source_.task.inputs(), source_.task.outputs()}) {
      for (const int position : positions) {
        program_.buffers[position].storage = Storage::Caller;
        program_.buffers[position].form = source_.task.form_of(program_.buffers[position].dtype);
        program_.buffers[position].position = program_.caller_buffers++;
      }
    }
  }

  std::vector<Use> uses_of(int tensor) const {
    std::vector<Use> uses;
    for (size_t k = 0; k < open_.size(); ++k) {
      for (const bool in_term : {false, true}) {
        for (const Expr& access : find_all(in_term ? open_[k].nest.term : open_[k].nest.value, Op::Read)) {
          if (access.id() == tensor) uses.push_back({k, access, in_term});
        }
      }
    }
    return uses;
  }

  // A request falls back to Stored where it cannot be met. Stages of constants are always placed by rule.
  void place(int tensor) {
    const Tensor& stage = source_.task.tensors[tensor];
    const std::string& key = source_.stages[tensor];
    const std::vector<Use> uses = uses_of(tensor);
    const auto request = is_constant_[tensor] ? requested_.end() : requested_.find(key);
    const bool by_rule = request == requested_.end();
    const StageForm wanted = by_rule ? StageForm{.merge = true} : request->second;
    const bool wants_inline =
        by_rule ? is_worth_inlining(tensor, uses) : wanted.placement == Placement::Inline;

    StageForm form = source_.applied[key];
    if (stage.role != Role::Output && (uses.empty() || (wants_inline && can_inline(stage, uses)))) {
      form.placement = Placement::Inline;
      inline_stage(stage, uses);
    } else {
      form.merge = wanted.merge;
      if (stage.role != Role::Output && wanted.placement == Placement::Banded && open_banded(tensor, uses)) {
        form.placement = Placement::Banded;
      } else {
        form.band_rows = open_stored(tensor, wanted.band_rows);
      }
    }
    if (!is_constant_[tensor]) program_.structure[key] = form;
  }

  // How often each element of the stage would be computed, on average, if it were inlined.
  double recompute_factor(const Tensor& stage, const std::vector<Use>& uses) const {
    double evaluations = 0;
    for (const Use& use : uses) {
      const Nest& nest = open_[use.nest].nest;
      auto count = static_cast<double>(nest.bands);
      for (int k = 0; k < (use.in_term ? nest.axis_count() : nest.spatial_count); ++k)
        count *= static_cast<double>(nest.axes[k].extent);
      evaluations += count;
    }
    return evaluations / static_cast<double>(element_count(stage.shape));
  }

  // A stage without FLOPs, such as padding or a transposition, is free to repeat, unless it is a conversion.
  // A constant with arithmetic is stored, so that the arithmetic is done ahead of time.
  bool is_worth_inlining(int tensor, const std::vector<Use>& uses) const {
    const Tensor& stage = source_.task.tensors[tensor];
    const bool converts = stage.body.op() == Op::Cast;
    if (stage.reduce == Reduce::None && flops_of(stage.body) == 0 && !converts) return true;
    return !is_constant_[tensor] && recompute_factor(stage, uses) <= kMaxRecompute;
  }

  bool can_inline(const Tensor& stage, const std::vector<Use>& uses) const {
    const OpenNest& reader = open_[uses[0].nest];
    if (stage.reduce == Reduce::None) {
      const int growth = static_cast<int>(uses.size()) * distinct_nodes(stage.body);
      const int present = distinct_nodes(reader.nest.value) + distinct_nodes(reader.nest.term);
      return uses.size() <= kMaxInlinedReads && growth + present <= kMaxInlinedNodes;
    }
    // A nest has one reduction, which runs for every element whether or not a select wants it.
    if (uses.size() > 1 || reader.nest.reduce != Reduce::None ||
        recompute_factor(stage, uses) > 2 * kMaxRecompute)
      return false;
    Bounds bounds = Bounds(reader.nest.ranges()).assuming(reader.is_wanted, true);
    return stays_inside(uses[0].access.args(), stage.shape, bounds);
  }

  // The stage's body at `indices`, for use in `nest`, which takes on its reduction if it has one.
  static Expr instantiate(const Tensor& stage, Indices indices, Nest& nest) {
    for (size_t k = stage.shape.size(); k < stage.axes.size(); ++k) {
      indices.push_back(axis(nest.axis_count()));
      nest.axes.push_back(stage.axes[k]);
    }
    Expr body = Simplifier(nest.ranges())(substitute(stage.body, indices));
    if (stage.reduce == Reduce::None) return body;
    nest.reduce = stage.reduce;
    nest.term = body;
    return {Op::Reduced, stage.dtype, {}};
  }

  // The uses of one expression are adjacent, and the first of them rewrites all its reads of the stage.
  void inline_stage(const Tensor& stage, const std::vector<Use>& uses) {
    for (size_t k = 0; k < uses.size(); ++k) {
      if (k > 0 && uses[k].nest == uses[k - 1].nest && uses[k].in_term == uses[k - 1].in_term) continue;
      Nest& nest = open_[uses[k].nest].nest;
      Expr& reader = uses[k].in_term ? nest.term : nest.value;
      reader = rewrite_reads(reader, [&](const Expr& access) {
        return access.id() == uses[k].access.id() ? instantiate(stage, access.args(), nest) : access;
      });
    }
  }

  // Opens a nest in which `rows` rows of dimension `dim`, from `first_row` on, are computed.
  OpenNest& open(int tensor, Nest nest, int dim, int64_t rows, const Expr& first_row) {
    const Tensor& stage = source_.task.tensors[tensor];
    nest.stage = source_.stages[tensor];
    nest.buffer = tensor;
    nest.spatial_count = stage.rank();
    nest.rows = dim < stage.rank() ? stage.shape[dim] : 1;
    nest.axes.assign(stage.axes.begin(), stage.axes.begin() + stage.rank());
    Indices at = first_axes(stage.shape.size());
    if (nest.bands > 1) {
      nest.axes[dim].extent = rows;
      at[dim] = first_row + at[dim];
    }
    nest.value = instantiate(stage, at, nest);
    return open_.emplace_back(OpenNest{std::move(nest), std::move(at)});
  }

  // Gives the rows in a band, or 0 if the request for bands cannot be met.
  int64_t open_stored(int tensor, int64_t band_rows) {
    const Shape& shape = source_.task.tensors[tensor].shape;
    const int dim = first_long_dim(shape);
    const bool has_bands =
        band_rows > 0 && dim < std::ssize(shape) && band_rows < shape[dim] && shape[dim] % band_rows == 0;
    open(tensor, {.step = tensor, .bands = has_bands ? shape[dim] / band_rows : 1}, dim, band_rows,
         axis(kBandAxis) * band_rows);
    Buffer& buffer = program_.buffers[tensor];
    if (buffer.storage == Storage::None)
      buffer.storage = buffer.is_constant ? Storage::Packed : Storage::Scratch;
    return has_bands ? band_rows : 0;
  }

  // Possible when all readers belong to one banded step, and each band reads a window of rows that moves
  // evenly. The buffer then holds just that window. Under bands of 4 rows, a stencil 3 rows high has an
  // `advance` of 4 and a window of 6 rows, of which 2 are computed again for the next band. No band depends
  // on another, so threads can share them out.
  bool open_banded(int tensor, const std::vector<Use>& uses) {
    const Shape& shape = source_.task.tensors[tensor].shape;
    const int dim = first_long_dim(shape);
    const Nest& first_reader = open_[uses[0].nest].nest;
    if (dim == std::ssize(shape) || first_reader.bands == 1) return false;

    const int64_t advance = to_affine(uses[0].access.arg(dim)).coefficient_of(kBandAxis);
    Interval window{INT64_MAX, INT64_MIN};
    for (const Use& use : uses) {
      const Nest& reader = open_[use.nest].nest;
      const Affine within_band = to_affine(use.access.arg(dim) - axis(kBandAxis) * advance);
      const std::optional<Interval> rows = Bounds(reader.ranges()).of(within_band);
      if (reader.step != first_reader.step || !rows) return false;
      window = {std::min(window.lo, rows->lo), std::max(window.hi, rows->hi)};
    }
    if (advance <= 0 || window.extent() >= shape[dim]) return false;

    Layout& layout = layouts_[tensor];
    layout.shape[dim] = window.extent();

    layout.origin[dim] = axis(kBandAxis) * advance + window.lo;
    program_.buffers[tensor].storage = Storage::Band;
    program_.buffers[tensor].elements = window.extent() * layout.strides[dim];
    OpenNest& opened =
        open(tensor, {.step = first_reader.step, .bands = first_reader.bands, .leads_step = false}, dim,
             window.extent(), layout.origin[dim]);
    opened.is_wanted =
        Simplifier(opened.nest.ranges())(opened.stored_at[dim] >= 0 && opened.stored_at[dim] < shape[dim]);
    return true;
  }

  const Structure& requested_;
  RewrittenTask source_;
  std::vector<bool> is_constant_;
  std::vector<Layout> layouts_;
  std::vector<OpenNest> open_;
  Program program_;
};

}  // namespace

std::vector<Interval> Nest::ranges() const {
  std::vector<Interval> all = ranges_of(axes);
  all.resize(kBandAxis);
  all[kWordAxis] = indices_of(word_parts);
  all.push_back(indices_of(bands));
  return all;
}

int64_t working_set_bytes(const Program& program, int threads) {
  int64_t bytes = 0;
  for (const Buffer& buffer : program.buffers) {
    const int copies =
        buffer.storage == Storage::Band ? threads : static_cast<int>(buffer.storage == Storage::Scratch);
    bytes += copies * round_up(buffer.bytes(), kCacheLineBytes);
  }
  return bytes;
}

Schedule ScheduledTask::schedule() const {
  Schedule result{.structure = program->structure};
  for (size_t k = 0; k < tilings.size(); ++k) result.tilings[program->nests[k].stage] = tilings[k];
  return result;
}

Program lower(const Task& task, const Structure& requested) {
  Program program = Lowering(task, requested).run();
  // Bands serve only to keep producers in cache, so a stage that got no banded producer goes without.
  Structure tidied = program.structure;
  for (size_t k = 0; k < program.nests.size(); ++k) {
    const bool is_alone = program.nests[k].leads_step && (k == 0 || program.nests[k - 1].leads_step);
    if (is_alone) tidied[program.nests[k].stage].band_rows = 0;
  }
  return tidied == program.structure ? program : lower(task, tidied);
}

ScheduledTask apply_schedule(const Task& task, const Schedule& schedule, const Isa& isa) {
  return apply_schedule(std::make_shared<const Program>(lower(task, schedule.structure)), schedule, isa);
}

ScheduledTask apply_schedule(std::shared_ptr<const Program> program, const Schedule& schedule,
                             const Isa& isa) {
  ScheduledTask scheduled{std::move(program)};
  for (const Nest& nest : scheduled.program->nests) {
    const auto tiling = schedule.tilings.find(nest.stage);
    if (tiling == schedule.tilings.end() || !is_legal(nest, tiling->second, isa)) break;
    scheduled.tilings.push_back(tiling->second);
  }
  if (scheduled.tilings.size() != scheduled.program->nests.size() || scheduled.schedule() != schedule) {
    throw InputError("the schedule '{}' does not fit this task on {}", to_text(schedule), isa.name);
  }
  return scheduled;
}

}  // namespace hone
