// Checked access to a TFLite file's first subgraph. Private to the frontend; everything throws InputError.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ir/task.h"
#include "schema_generated.h"

namespace hone {

class TfliteFile {
 public:
  explicit TfliteFile(std::string_view bytes);  // They must outlive it.

  const tfl::SubGraph& subgraph() const { return subgraph_; }
  const tfl::Operator& op(int64_t number) const;
  std::vector<Layer> layers() const;

  const tfl::Tensor& tensor(int64_t number) const;
  std::string name_of(int64_t tensor_number) const;
  std::string_view data_of(int64_t tensor_number) const;  // Empty unless it is a constant.

 private:
  std::string_view bytes_;
  const tfl::Model& model_;
  const tfl::SubGraph& subgraph_;
};

}  // namespace hone
