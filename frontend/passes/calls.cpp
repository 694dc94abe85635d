#include "frontend/passes/calls.h"

#include <span>

#include "frontend/passes/copies.h"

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
    model_.steps[add(call_.routine.routine, arguments, parameters_of(graph_, call_))].call = call_.routine;
  }

  //   JumpUnless -> else; the body for true; Jump -> end; else: the body for false; end:
  void add_branch() {
    const auto middle = operands_.begin() + 1 + std::ssize(call_.bodies[0].inputs);
    const size_t test = add(Routine::JumpUnless, {operands_[0].address});
    add_body_(call_.bodies[0], {operands_.begin() + 1, middle}, results_);
    const size_t skip = add(Routine::Jump, {});
    model_.steps[test].target = model_.steps.size();
    add_body_(call_.bodies[1], {middle, operands_.end()}, results_);
    model_.steps[skip].target = model_.steps.size();
  }

  //   copies of the first values; head: BeginTurn -> end; Points; the body; copies back; EndTurn -> head;
  //   end:
  //
  // The turn and the carried tensors live where they are results. BeginTurn names all that the body reaches
  // through a window, which keeps it alive for the whole loop.
  void add_loop() {
    const Graph& body = call_.bodies[0];
    const Address turn = results_[0].address;
    const Tensor& counter = graph_.tensor(call_.first_result);
    const Memory zero{.kind = Memory::Kind::Constant,
                      .data = std::make_shared<const std::string>(bytes_of(counter.dtype), '\0')};
    copy(counter, add_memory(model_.memories, counter, zero).address, turn);
    for (size_t k = 1; k <= call_.carried; ++k) copy(operand(k), operands_[k].address, results_[k].address);

    const size_t head = add(Routine::BeginTurn, {turn, operands_[0].address, results_[1].address});
    std::vector<Location> inputs = operands_;
    std::copy_n(results_.begin(), 1 + call_.carried, inputs.begin());
    for (size_t k = 1 + call_.carried; k <= call_.carried + call_.scanned; ++k)
      inputs[k] = slice_of(operands_[k], body.tensor(body.inputs[k]), head);
    std::vector<Location> outputs;
    for (const int output : body.outputs) {
      outputs.push_back(outputs.size() < call_.carried
                            ? add_memory(model_.memories, body.tensor(output), {})
                            : slice_of(results_[1 + outputs.size()], body.tensor(output), head));
    }
    add_body_(body, inputs, outputs);
    for (size_t k = 1; k <= call_.carried; ++k) copy(operand(k), outputs[k - 1].address, results_[k].address);
    model_.steps[add(Routine::EndTurn, {turn})].target = head;
    model_.steps[head].target = model_.steps.size();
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

  size_t add(Routine routine, std::vector<Address> arguments, Shape parameters = {}) {
    model_.steps.push_back({.arguments = std::move(arguments),
                            .kind = Step::Kind::Routine,
                            .call = {routine},
                            .parameters = std::move(parameters)});
    return model_.steps.size() - 1;
  }

  void copy(const Tensor& tensor, Address from, Address to) {
    if (from != to) add(Routine::Copy, {from, to}, {element_count(tensor.shape) * bytes_of(tensor.dtype)});
  }

  // A window on the current turn's slice of `whole`, for the loop that begins at the step `head`.
  Location slice_of(const Location& whole, const Tensor& slice, size_t head) {
    const Address pointer = add_memory(model_.memories, {.dtype = DType::I64}, {}).address;
    add(Routine::Point, {whole.address, results_[0].address, pointer},
        {whole.strides[0] * bytes_of(slice.dtype)});
    std::vector<Address>& kept_alive = model_.steps[head].arguments;
    kept_alive.insert(kept_alive.end(), {whole.address, pointer});
    return {add_memory(model_.memories, slice, {Memory::Kind::Window, pointer.memory}).address,
            tidy_strides(slice.shape, {whole.strides.begin() + 1, whole.strides.end()})};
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
    case GraphCall::Kind::Routine: return steps.add_routine();
    case GraphCall::Kind::Branch: return steps.add_branch();
    case GraphCall::Kind::Loop: return steps.add_loop();
    case GraphCall::Kind::Keep: return steps.add_keep();
  }
}

}  // namespace hone
