// A stand-in for an NPU's external delegate. It computes int8 MAXIMUM and MINIMUM itself. A part that Vela
// compiled is taken for a MAXIMUM, which is all that the tests give Vela.
//
// Options: fault=wrong|crash|hang|idle|refuse, and delay_ms=N for each call.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <map>
#include <span>
#include <string>
#include <thread>
#include <vector>

namespace {

// TFLite's C interface, as far as it is used here. An array of ints starts with its length.
struct Context;
struct Delegate;

struct Tensor {
  int type;
  int8_t* data;
  std::array<void*, 2> passed_over;
  int allocation;
  size_t bytes;
  std::array<void*, 8> rest;
};

struct Node {
  const int* inputs;
  const int* outputs;
  std::array<void*, 2> passed_over;
  void* user_data;
};

struct Registration {
  void* (*init)(Context*, const char*, size_t);
  void (*free)(Context*, void*);
  int (*prepare)(Context*, Node*);
  int (*invoke)(Context*, Node*);
  void* profiling_string;
  int32_t builtin_code;
  const char* custom_name;
  int version;
  std::array<void*, 3> rest;
};

struct Context {
  size_t tensor_count;
  int (*get_execution_plan)(Context*, const int**);
  Tensor* tensors;
  std::array<void*, 4> passed_over;
  int (*get_node)(Context*, int, Node**, Registration**);
  int (*replace_nodes)(Context*, Registration, const int*, Delegate*);
};

struct Delegate {
  std::map<std::string, std::string>* options;
  int (*prepare)(Context*, Delegate*);
  std::array<void*, 3> passed_over;
  int64_t flags = 1;  // Allows dynamic tensors; else the interpreter first prepares operators that it lacks.
  void* builder;
};

struct PartParameters {
  Delegate* delegate;
  const int* nodes;
  const int* inputs;
  const int* outputs;
};

constexpr int kOwnAllocation = 6;
constexpr int kInt8 = 9;
constexpr int kCustom = 32;
constexpr int kDelegate = 51;
constexpr int kMaximum = 55;
constexpr int kMinimum = 57;

std::span<const int> items(const int* array) {
  return {array + 1, static_cast<size_t>(array[0])};
}

struct Operation {
  bool is_minimum;
  int a;
  int b;
  int result;
};

struct Part {
  std::map<std::string, std::string> options;
  std::vector<Operation> operations;
};

Operation operation_at(Context* context, int number, int& code) {
  Node* node = nullptr;
  Registration* registration = nullptr;
  context->get_node(context, number, &node, &registration);
  code = registration->builtin_code;
  const std::span inputs = items(node->inputs);
  // Nothing writes the scratch tensors of Vela's parts, so the interpreter gives them no memory.
  static int8_t scratch = 0;
  for (const int number_of_scratch : code == kCustom ? inputs.subspan(2, 2) : inputs.first(0)) {
    context->tensors[number_of_scratch].data = &scratch;
    context->tensors[number_of_scratch].allocation = kOwnAllocation;
  }
  return {code == kMinimum, inputs[inputs.size() > 1 ? inputs.size() - 2 : 0], inputs.back(),
          node->outputs[1]};
}

void* make_part(Context* context, const char* buffer, size_t /*length*/) {
  const auto* parameters = reinterpret_cast<const PartParameters*>(buffer);
  auto* part = new Part{*parameters->delegate->options};
  int code = 0;
  for (const int number : items(parameters->nodes))
    part->operations.push_back(operation_at(context, number, code));
  return part;
}

int run_part(Context* context, Node* node) {
  auto& [options, operations] = *static_cast<Part*>(node->user_data);
  if (options["fault"] == "crash") std::abort();
  if (options["fault"] == "hang") std::this_thread::sleep_for(std::chrono::hours(1));
  if (options.contains("delay_ms"))
    std::this_thread::sleep_for(std::chrono::milliseconds(std::stoi(options["delay_ms"])));

  // Tensors inside a part have no memory of the interpreter's.
  std::map<int, std::vector<int8_t>> computed;
  const auto values = [&](int tensor) {
    return computed.contains(tensor) ? computed[tensor].data() : context->tensors[tensor].data;
  };
  for (const auto& [is_minimum, a, b, result] : operations) {
    std::vector<int8_t> y(context->tensors[result].bytes);
    for (size_t k = 0; k < y.size(); ++k)
      y[k] = is_minimum ? std::min(values(a)[k], values(b)[k]) : std::max(values(a)[k], values(b)[k]);
    computed[result] = std::move(y);
  }
  for (const int tensor : items(node->outputs)) {
    if (options["fault"] == "wrong") computed[tensor].back() ^= 0x40;
    std::ranges::copy(computed[tensor], context->tensors[tensor].data);
  }
  return 0;
}

int take_nodes(Context* context, Delegate* delegate) {
  const int* plan = nullptr;
  context->get_execution_plan(context, &plan);
  std::vector<int> taken{0};
  for (const int number : items(plan)) {
    int code = 0;
    const Operation operation = operation_at(context, number, code);
    if ((code == kMaximum || code == kMinimum || code == kCustom) &&
        context->tensors[operation.result].type == kInt8)
      taken.push_back(number);
  }
  taken[0] = (*delegate->options)["fault"] == "idle" ? 0 : static_cast<int>(taken.size()) - 1;
  const Registration registration{.init = make_part,
                                  .free = [](Context*, void* part) { delete static_cast<Part*>(part); },
                                  .invoke = run_part,
                                  .builtin_code = kDelegate,
                                  .custom_name = "StandIn",
                                  .version = 1};
  return context->replace_nodes(context, registration, taken.data(), delegate);
}

}  // namespace

extern "C" void* tflite_plugin_create_delegate(const char* const* keys, const char* const* values,
                                               size_t count, void (*report)(const char*)) {
  std::map<std::string, std::string> options;
  for (size_t k = 0; k < count; ++k) options[keys[k]] = values[k];
  if (options["fault"] != "refuse") return new Delegate{new auto(options), take_nodes};
  report("no NPU was found");
  return nullptr;
}

extern "C" void tflite_plugin_destroy_delegate(void* created) {
  auto* delegate = static_cast<Delegate*>(created);
  if (delegate != nullptr) delete delegate->options;
  delete delegate;
}
