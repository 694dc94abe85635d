#include "frontend/model_ends.h"

#include <re2/re2.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "frontend/ops/elementwise.h"
#include "frontend/ops/extents.h"
#include "frontend/ops/reductions.h"
#include "ir/limits.h"
#include "ir/validate.h"

namespace hone {
namespace {

constexpr size_t kMostNamesListed = 8;

// The option to suggest, such as "--shape x=?x3x224x224". An open rank is shown as four dimensions.
std::string pattern_of(const DeclaredInput& input) {
  std::vector<std::string> extents;
  for (const int64_t extent : input.shape.value_or(Shape(4, -1)))
    extents.push_back(extent < 1 ? "?" : std::to_string(extent));
  return fmt::format("--shape {}={}", input.name, fmt::join(extents, "x"));
}

// Some exporters write 0 for an open extent.
bool fits(const Shape& shape, const Shape& declared) {
  return std::ranges::equal(shape, declared,
                            [](int64_t extent, int64_t wanted) { return wanted < 1 || extent == wanted; });
}

bool has_name(const DeclaredInput& input, size_t dim) {
  return dim < input.dim_names.size() && !input.dim_names[dim].empty();
}

std::string name_of(const DeclaredInput& input, size_t dim) {
  return has_name(input, dim) ? input.dim_names[dim] : fmt::format("{}:{}", input.name, dim);
}

template <typename End>
std::string names_of(const std::vector<End>& ends) {
  std::vector<std::string> names;
  for (const End& end : ends) names.push_back(end.name);
  if (names.size() > kMostNamesListed)
    names[kMostNamesListed] = fmt::format("and {} more", ends.size() - kMostNamesListed);
  names.resize(std::min(names.size(), kMostNamesListed + 1));
  return fmt::to_string(fmt::join(names, ", "));
}

InputShapes by_own_names(InputShapes given, const std::vector<DeclaredInput>& inputs) {
  if (inputs.size() == 1 && given.contains("")) given[inputs[0].name] = given.extract("").mapped();
  for (const DeclaredInput& input : inputs) {
    if (!input.alias.empty() && given.contains(input.alias))
      given[input.name] = given.extract(input.alias).mapped();
  }
  for (const auto& [name, shape] : given)
    require(std::ranges::count(inputs, name, &DeclaredInput::name) > 0,
            "--shape: it has no input '{}'; its inputs are: {}", name, names_of(inputs));
  return given;
}

// `replacement` with each * replaced by what that of `pattern` stands for in `name`; nothing if that does not
// match.
std::optional<std::string> renamed(const std::string& name, const std::string& pattern,
                                   std::string replacement) {
  std::string form = RE2::QuoteMeta(pattern);
  RE2::GlobalReplace(&form, R"(\\\*)", "(.*?)");
  std::vector<re2::StringPiece> parts(1 + std::ranges::count(pattern, '*'));
  if (!RE2(form).Match(name, 0, name.size(), RE2::ANCHOR_BOTH, parts.data(), static_cast<int>(parts.size())))
    return std::nullopt;
  size_t place = 0;
  for (size_t k = 1; k < parts.size() && (place = replacement.find('*', place)) != std::string::npos;
       place += parts[k++].size())
    replacement.replace(place, 1, parts[k].data(), parts[k].size());
  return replacement;
}

std::optional<int64_t> number_in(std::string_view text) {
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() && std::abs(number) < kMaxElements ? std::optional(number)
                                                                                      : std::nullopt;
}

}  // namespace

ModelEnds::ModelEnds(GraphBuilder& graph, std::vector<DeclaredInput> inputs,
                     std::vector<DeclaredOutput> outputs, const ImportOptions& options)
    : graph_(graph),
      inputs_(std::move(inputs)),
      outputs_(std::move(outputs)),
      options_(options),
      shapes_(by_own_names(options.shapes, inputs_)) {
  pair_states();
  // States go first, since a dimension that one has is counted by the instance.
  std::vector<std::optional<Extents>> extents(inputs_.size());
  for (const bool of_states : {true, false}) {
    for (size_t k = 0; k < inputs_.size(); ++k) {
      if (states_.contains(k) == of_states) extents[k] = extents_of(inputs_[k], of_states);
    }
  }
  std::set<std::string> open;
  for (const DeclaredInput& input : inputs_) {
    for (size_t dim = 0; input.shape && dim < input.shape->size(); ++dim) {
      if ((*input.shape)[dim] > 0) continue;
      open.insert(name_of(input, dim));
      std::ranges::copy(terms_of_dim(name_of(input, dim)), std::inserter(open, open.end()));
    }
  }
  for (const auto& [name, range] : options.flags.dims)
    require(open.contains(name), "--dim: it has no open dimension '{}'; {}", name,
            open.empty() ? "leave the flag out" : fmt::format("it has: {}", fmt::join(open, ", ")));
  require(lacking_.empty(), "an input has open dimensions; pass {}, with a number for each ?",
          fmt::join(lacking_, " "));
  for (size_t k = 0; k < inputs_.size(); ++k) values_.push_back(add_input(k, extents[k].value()));
}

void ModelEnds::pair_states() {
  for (const auto& [of_outputs, of_inputs] : options_.flags.states) {
    const size_t before = states_.size();
    for (size_t k = 0; k < outputs_.size(); ++k) {
      std::optional<std::string> wanted = renamed(outputs_[k].name, of_outputs, of_inputs);
      if (!wanted && !outputs_[k].alias.empty()) wanted = renamed(outputs_[k].alias, of_outputs, of_inputs);
      if (!wanted) continue;
      const auto input = std::ranges::find_if(
          inputs_, [&](const DeclaredInput& each) { return each.name == *wanted || each.alias == *wanted; });
      require(input != inputs_.end(), "--state: it has no input '{}' for the output '{}'; its inputs are: {}",
              *wanted, outputs_[k].name, names_of(inputs_));
      const size_t number = input - inputs_.begin();
      require(state_of_output_.emplace(k, number).second && states_.try_emplace(number).second,
              "--state names '{}' or '{}' twice", outputs_[k].name, *wanted);
    }
    require(states_.size() > before, "--state: no output matches '{}'; its outputs are: {}", of_outputs,
            names_of(outputs_));
  }
}

std::optional<Extent> ModelEnds::extent_named(const std::string& name, bool is_of_state) {
  if (const auto known = named_.find(name); known != named_.end()) return known->second;
  if (const std::optional<int64_t> number = number_in(name)) return Extent{*number};
  if (const auto given = options_.flags.dims.find(name); given != options_.flags.dims.end()) {
    const Interval range = given->second;
    if (range.lo == range.hi) return Extent{range.hi};
    const Bytes initial =
        graph_.node(graph_.integers({}, {is_of_state ? range.lo : range.hi}, DType::I32)).data;
    const State state =
        is_of_state ? State{.initial = initial} : State{State::Kind::Size, initial, name, range};
    return named_[name] = graph_.count(graph_.state(DType::I32, {}, state), range);
  }
  const std::vector<std::string> terms = terms_of_dim(name);
  if (terms.size() < 2) {
    const std::string flag =
        fmt::format(fmt::runtime(name.find(' ') == std::string::npos ? "--dim {}=?" : "--dim '{}=?'"), name);
    if (std::ranges::count(lacking_, flag) == 0) lacking_.push_back(flag);
    return std::nullopt;
  }
  std::optional<Expr> sum = 0;
  for (const std::string& term : terms) {
    const std::optional<Extent> own = extent_named(term, is_of_state);
    sum = sum && own ? std::optional(*sum + own->size()) : std::nullopt;
  }
  return sum ? std::optional(graph_.extent_of(*sum)) : std::nullopt;
}

std::optional<Extents> ModelEnds::extents_of(const DeclaredInput& input, bool is_state) {
  Extents extents;
  if (const auto given = shapes_.find(input.name); given != shapes_.end()) {
    require(!input.shape || fits(given->second, *input.shape), "input '{}' cannot be {}; the model allows {}",
            input.name, fmt::join(given->second, "x"), pattern_of(input));
    for (const int64_t extent : given->second) extents.push_back({extent});
    return extents;
  }
  const Shape shape = input.shape.value_or(Shape());
  const auto is_open = [&](size_t dim) {
    return shape[dim] < 0 || (shape[dim] == 0 && dim == 0 && inputs_.size() == 1);
  };
  bool needs_shape = !input.shape;
  for (size_t dim = 0; dim < shape.size(); ++dim)
    needs_shape = needs_shape || (is_open(dim) && !has_name(input, dim) &&
                                  !options_.flags.dims.contains(name_of(input, dim)));
  if (needs_shape) {
    lacking_.push_back(pattern_of(input));
    return std::nullopt;
  }
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    if (const std::optional<Extent> own =
            is_open(dim) ? extent_named(name_of(input, dim), is_state) : Extent{shape[dim]})
      extents.push_back(*own);
  }
  return extents.size() == shape.size() ? std::optional(extents) : std::nullopt;
}

Value ModelEnds::add_input(size_t number, const Extents& extents) {
  const DeclaredInput& input = inputs_[number];
  const Shape shape = capacities_of(extents);
  validate_shape(input.name, with_ones_for_zeros(shape));
  if (states_.contains(number)) {
    require(element_count(shape) > 0,
            "--state: '{}' has no room; give the dimension that grows a range, as in --dim NAME=0..256",
            input.name);
    return graph_.with_extents(states_[number] = graph_.state(input.dtype, shape, {}), extents);
  }
  std::vector<std::string> open_dims;
  std::vector<Expr> sizes;
  for (const Extent& extent : extents) {
    open_dims.push_back(extent.count ? name_of(input, sizes.size()) : "");
    sizes.push_back(extent.size());
  }
  if (element_count(shape) == 0 || std::ranges::all_of(open_dims, &std::string::empty))
    return graph_.input(input.name, input.dtype, shape, input.alias);
  const Value dense = graph_.input(input.name, input.dtype, shape, input.alias, open_dims);
  return graph_.with_extents(
      graph_.call({.routine = {Routine::Unpack}}, {dense, ops::converted(graph_.list_of(sizes), DType::I32)},
                  {dense})[0],
      extents);
}

void ModelEnds::add_output(size_t number, const Value& value) {
  const auto state = state_of_output_.find(number);
  if (state == state_of_output_.end()) {
    graph_.output(outputs_[number].name, ops::tightened(value), outputs_[number].alias);
  } else {
    graph_.enter_layer(-1);
    concerning(fmt::format("--state {}={}", outputs_[number].name, inputs_[state->second].name),
               [&] { add_next_state(state->second, value); });
  }
}

void ModelEnds::add_next_state(size_t input, const Value& value) {
  const Value& before = values_[input];
  const std::string misfit = fmt::format(
      "the output is {} [{}], and the input {} [{}]; give a dimension that grows a range, as in --dim "
      "NAME=0..256",
      long_name(value.dtype), fmt::join(value.shape, ", "), long_name(before.dtype),
      fmt::join(before.shape, ", "));
  require(value.dtype == before.dtype && value.rank() == before.rank(), "{}", misfit);
  Extents extents = before.extents();
  for (int dim = 0; dim < value.rank(); ++dim) {
    Expr size = value.extent(dim).size();
    const std::optional<Value> count = std::exchange(extents[dim].count, std::nullopt);
    const std::optional<State> own = count ? graph_.node(*count).state : std::nullopt;
    if (!own) {
      graph_.check(equal(size, before.extent(dim).size()), Fault::WrongSize, misfit);
      continue;
    }
    graph_.extent_of(size, extents[dim].capacity);
    const auto [next, is_first] = next_counts_.emplace(count.value().position, size);
    if (is_first) graph_.keep(count.value(), graph_.compute({}, [&](const Indices&) { return size; }));
    graph_.check(equal(size, next->second), Fault::WrongSize,
                 "states that share a dimension have grown differently");
  }
  const Value next = graph_.is_history(value)
                         ? value
                         : ops::masked(value, ops::dims_from(value, 0), literal(value.dtype, 0));
  graph_.keep(states_.at(input), ops::resized(next, extents));
}

}  // namespace hone
