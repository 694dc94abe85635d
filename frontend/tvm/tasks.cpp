#include "frontend/tvm/tasks.h"

#include <re2/re2.h>

#include <algorithm>
#include <utility>

#include "frontend/tvm/shapes.h"
#include "frontend/tvm/stages.h"
#include "ir/builder.h"
#include "ir/validate.h"

namespace hone {
namespace {

constexpr size_t kLongestMadeName = 60;

// The shapes in a workload key. Older keys run them all together, which gives one long shape.
std::vector<Shape> parse_key(const DumpLine& key, bool& is_flat) {
  Lexer lexer(key.text, key.place);
  lexer.expect(",");
  is_flat = lexer.peek().text != "[";
  const auto extents = [&] {
    return lexer.list_until("]", [&] { return lexer.expect_integer("an extent"); });
  };
  if (is_flat) return {extents()};
  return lexer.list_until("]", [&] {
    lexer.expect("[");
    return extents();
  });
}

// Cuts a run of extents at the ranks of the inputs and outputs; gives it back whole if they do not add up.
std::vector<Shape> cut_by_rank(const Shape& extents, const Task& task) {
  std::vector<Shape> shapes;
  auto next = extents.begin();
  for (const std::vector<int>& positions : {task.inputs(), task.outputs()}) {
    for (const int position : positions) {
      const int rank = task.tensors[position].rank();
      if (extents.end() - next < rank) return {extents};
      shapes.emplace_back(next, next + rank);
      next += rank;
    }
  }
  return next == extents.end() ? shapes : std::vector<Shape>{extents};
}

// The key lists the inputs, in any order, and then the outputs.
void set_output_shapes(Task& task, const DumpLine& key) {
  bool is_flat = false;
  std::vector<Shape> shapes = parse_key(key, is_flat);
  if (is_flat) shapes = cut_by_rank(shapes[0], task);
  const auto mismatch = [&] {
    return Unrecoverable(
        "its statements do not match the shapes in its workload key (line {}); are lines missing?",
        key.place.line);
  };
  for (const int position : task.inputs()) {
    const auto found = std::ranges::find(shapes, task.tensors[position].shape);
    if (found == shapes.end()) throw mismatch();
    shapes.erase(found);
  }
  const std::vector<int> outputs = task.outputs();
  if (shapes.size() != outputs.size()) throw mismatch();
  for (size_t k = 0; k < outputs.size(); ++k) {
    Tensor& output = task.tensors[outputs[k]];
    if (shapes[k].size() != output.shape.size()) throw mismatch();
    located(key.place, [&] { validate_shape(output.name, shapes[k]); });
    for (int dim = 0; dim < output.rank(); ++dim) output.axes[dim].extent = shapes[k][dim];
  }
}

// For headers without a name: the stages' own, without TVM's prefix and its bookkeeping stages.
std::string name_from(const std::vector<DumpLine>& statements) {
  static const RE2 stage(R"(^(?:T_)?(\w+)\()");
  static const RE2 bookkeeping("(?i)pad|expand_dims|const|^.$|tile|pack");
  std::string name;
  for (const DumpLine& statement : statements) {
    std::string part;
    if (!RE2::PartialMatch(statement.text, stage, &part) || RE2::PartialMatch(part, bookkeeping)) continue;
    if (name.size() + part.size() < kLongestMadeName) name += (name.empty() ? "" : "_") + part;
  }
  return name.empty() ? "task" : name;
}

// The task is incomplete until its shapes are inferred, so only then does a TaskBuilder validate it. Tensor k
// comes from statement k, which gives an error its line.
Task rebuild(const DumpedTask& dumped, ListedTask& listed) {
  Task task = parse_tvm_statements(dumped.statements, listed.notes);
  if (task.stages().empty()) throw Unrecoverable("no stages follow its header (line {})", dumped.place.line);
  if (!dumped.key.text.empty()) set_output_shapes(task, dumped.key);
  infer_tvm_shapes(task, listed.notes);

  TaskBuilder builder(listed.name);
  for (size_t k = 0; k < task.tensors.size(); ++k) {
    located(dumped.statements[k].place, [&] { return builder.add(std::move(task.tensors[k])); });
  }
  return located(dumped.place, [&] { return builder.finish(); });
}

}  // namespace

std::vector<ListedTask> parse_tvm_tasks(std::string_view text, std::string_view file) {
  std::vector<ListedTask> list;
  for (const DumpedTask& dumped : split_dump(text, file)) {
    ListedTask listed{.index = static_cast<int>(list.size()) + 1,
                      .name = dumped.name.empty() ? name_from(dumped.statements) : dumped.name,
                      .weight = dumped.weight};
    try {
      listed.task = rebuild(dumped, listed);
    } catch (const Unrecoverable& reason) {
      listed.skipped = reason.what();
      listed.notes.clear();
    }
    list.push_back(std::move(listed));
  }
  return list;
}

}  // namespace hone
