#include "frontend/passes/calls.h"

#include <span>

#include "frontend/passes/copies.h"
#include "ir/limits.h"

namespace hone {
namespace {

// The numbers that runtime/routines.h lists.
Shape parameters_of(const Graph& graph, const GraphCall& call) {
  const Tensor& first = graph.tensor(call.operands[0]);
  const Tensor& result = graph.tensor(call.first_result);
  const int64_t has_floats = is_float(first.dtype) ? 1 : 0;
  switch (call.routine.routine) {
    case Routine::Rank: return {first.shape[0], first.shape[1], result.shape[1], has_floats};
    case Routine::Find: return first.shape;
    case Routine::Suppress: return {result.shape[0], result.shape[1], first.shape[1], result.shape[2]};
    case Routine::Scatter: {
      const Shape& updates = graph.tensor(call.operands[2]).shape;
      return {updates[0], updates[1] * bytes_of(first.dtype), static_cast<int64_t>(call.routine.combine),
              has_floats};
    }
    case Routine::Pack:
    case Routine::Unpack: {
      Shape parameters{bytes_of(first.dtype), first.rank()};
      parameters.insert(parameters.end(), first.shape.begin(), first.shape.end());
      return parameters;
    }
    default: return {static_cast<int64_t>(call.routine.fault)};
  }
}

size_t add_step(Model& model, Routine routine, std::vector<Address> arguments, Shape parameters = {}) {
  model.steps.push_back({.arguments = std::move(arguments),
                         .kind = Step::Kind::Routine,
                         .call = {routine},
                         .parameters = std::move(parameters)});
  return model.steps.size() - 1;
}

Address add_scalar(Model& model, DType dtype, char lowest_byte) {
  std::string bytes(bytes_of(dtype), '\0');
  bytes[0] = lowest_byte;
  return add_memory(model.memories, {.dtype = dtype},
                    {.kind = Memory::Kind::Constant, .data = std::make_shared<const std::string>(bytes)})
      .address;
}

// The steps around the body of a loop, each turn of which covers `rows` indices. With more than one, the last
// turn starts at `last_row`.
//
//   the turn = 0; head: BeginTurn -> end; Points; the body; EndTurn -> head; end:
class LoopSteps {
 public:
  LoopSteps(Model& model, Address turn, Address limit, Address goes_on, int64_t rows = 1,
            int64_t last_row = kMaxElements)
      : model_(model), turn_(turn), rows_(rows), last_row_(last_row) {
    add_step(model, Routine::Copy, {add_scalar(model, DType::I32, 0), turn}, {bytes_of(DType::I32)});
    head_ = add_step(model, Routine::BeginTurn, {turn, limit, goes_on}, {rows});
  }

  // The current turn's part of `whole`. BeginTurn names all that is reached so, which keeps it alive
  // throughout.
  Address window(Address whole, int64_t row_bytes) {
    const Address pointer = add_memory(model_.memories, {.dtype = DType::I64}, {}).address;
    add_step(model_, Routine::Point, {whole, turn_, pointer}, {row_bytes, rows_, last_row_});
    std::vector<Address>& kept_alive = model_.steps[head_].arguments;
    kept_alive.insert(kept_alive.end(), {whole, pointer});
    return add_memory(model_.memories, {}, {Memory::Kind::Window, pointer.memory}).address;
  }

  void end() {
    model_.steps[add_step(model_, Routine::EndTurn, {turn_})].target = head_;
    model_.steps[head_].target = model_.steps.size();
  }

 private:
  Model& model_;
  Address turn_;
  int64_t rows_;
  int64_t last_row_;
  size_t head_ = 0;
};

class CallSteps {
 public:
  CallSteps(const Graph& graph, const GraphCall& call, const std::vector<Location>& operands,
            const std::vector<Location>& results, const AddBody& add_body, Model& model)
      : graph_(graph),
        call_(call),
        operands_(operands),
        results_(results),
        add_body_(add_body),
        model_(model) {}

  void add_routine() {
    const bool updates = call_.routine.routine == Routine::Scatter;
    if (updates) copy(operand(0), operands_[0].address, results_[0].address);
    std::vector<Address> arguments;
    for (const Location& each : std::span(operands_).subspan(updates ? 1 : 0))
      arguments.push_back(each.address);
    for (const Location& each : results_) arguments.push_back(each.address);
    model_.steps[add_step(model_, call_.routine.routine, arguments, parameters_of(graph_, call_))].call =
        call_.routine;
  }

  //   JumpUnless -> else; the body for true; Jump -> end; else: the body for false; end:
  void add_branch() {
    const auto middle = operands_.begin() + 1 + std::ssize(call_.bodies[0].inputs);
    const size_t test = add_step(model_, Routine::JumpUnless, {operands_[0].address});
    add_body_(call_.bodies[0], {operands_.begin() + 1, middle}, results_);
    const size_t skip = add_step(model_, Routine::Jump, {});
    model_.steps[test].target = model_.steps.size();
    add_body_(call_.bodies[1], {middle, operands_.end()}, results_);
    model_.steps[skip].target = model_.steps.size();
  }

  // The turn and the carried tensors live where they are results.
  void add_loop() {
    const Graph& body = call_.bodies[0];
    for (size_t k = 1; k <= call_.carried; ++k) copy(operand(k), operands_[k].address, results_[k].address);
    LoopSteps loop(model_, results_[0].address, operands_[0].address, results_[1].address);
    const auto slice_of = [&](const Location& whole, const Tensor& slice) {
      return Location{loop.window(whole.address, whole.strides[0] * bytes_of(slice.dtype)),
                      tidy_strides(slice.shape, {whole.strides.begin() + 1, whole.strides.end()})};
    };
    std::vector<Location> inputs = operands_;
    std::copy_n(results_.begin(), 1 + call_.carried, inputs.begin());
    for (size_t k = 1 + call_.carried; k <= call_.carried + call_.scanned; ++k)
      inputs[k] = slice_of(operands_[k], body.tensor(body.inputs[k]));
    std::vector<Location> outputs;
    for (const int output : body.outputs) {
      outputs.push_back(outputs.size() < call_.carried
                            ? add_memory(model_.memories, body.tensor(output), {})
                            : slice_of(results_[1 + outputs.size()], body.tensor(output)));
    }
    add_body_(body, inputs, outputs);
    for (size_t k = 1; k <= call_.carried; ++k) copy(operand(k), outputs[k - 1].address, results_[k].address);
    loop.end();
  }

  // A new value that is a view of a state is set aside first, as that state may change before it is read.
  void add_keep() {
    std::vector<Address> values;
    for (size_t k = 0; k < operands_.size(); ++k) {
      Address& value = values.emplace_back(operands_[k].address);
      if (model_.memories[value.memory].kind != Memory::Kind::State || value == results_[k].address) continue;
      value = add_memory(model_.memories, operand(k), {}).address;
      copy(operand(k), operands_[k].address, value);
    }
    for (size_t k = 0; k < values.size(); ++k) copy(operand(k), values[k], results_[k].address);
  }

 private:
  const Tensor& operand(size_t number) const { return graph_.tensor(call_.operands[number]); }

  void copy(const Tensor& tensor, Address from, Address to) {
    if (from != to)
      add_step(model_, Routine::Copy, {from, to}, {element_count(tensor.shape) * bytes_of(tensor.dtype)});
  }

  const Graph& graph_;
  const GraphCall& call_;
  const std::vector<Location>& operands_;
  const std::vector<Location>& results_;
  const AddBody& add_body_;
  Model& model_;
};

}  // namespace

void add_call(const Graph& graph, const GraphCall& call, const std::vector<Location>& operands,
              const std::vector<Location>& results, const AddBody& add_body, Model& model) {
  CallSteps steps(graph, call, operands, results, add_body, model);
  switch (call.kind) {
    case GraphCall::Kind::Routine: steps.add_routine(); break;
    case GraphCall::Kind::Branch: steps.add_branch(); break;
    case GraphCall::Kind::Loop: steps.add_loop(); break;
    case GraphCall::Kind::Keep: steps.add_keep(); break;
  }
}

size_t repeat_last_step(const RowLoop& loop, Address count, Model& model) {
  Step step = std::move(model.steps.back());
  model.steps.pop_back();
  LoopSteps around(model, add_memory(model.memories, {.dtype = DType::I32}, {}).address, count,
                   add_scalar(model, DType::Bool, 1), loop.rows, loop.capacity - loop.rows);
  for (size_t k = 0; k < step.arguments.size(); ++k) {
    if (loop.row_bytes[k] > 0) step.arguments[k] = around.window(step.arguments[k], loop.row_bytes[k]);
  }
  const size_t number = model.steps.size();
  model.steps.push_back(std::move(step));
  around.end();
  return number;
}

}  // namespace hone
