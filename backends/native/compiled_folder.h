// Runs and times what `hone compile` wrote, in a runner on the device.
#pragma once

#include <string>
#include <vector>

#include "backends/native/manifest.h"
#include "rpc/client.h"

namespace hone {

// A tensor as one run gave it: with the extents that it had, and only those elements, dense and row-major.
struct RunOutput {
  Shape shape;
  std::string elements;
};

// A compiled folder, loaded into a runner.
class CompiledFolder {
 public:
  // Throws InputError if the folder is not one that `hone compile` wrote, or not for this device.
  CompiledFolder(const LibraryChoice& choice, const Listener& listener);

  // With the tasks that --task names, and the threads in use.
  const Manifest& manifest() const { return manifest_; }
  const Device& device() const { return device_; }
  RunnerClient& runner() { return runner_; }

  // The whole model, with the index 0, or the one task that is chosen. Throws InputError if there is no such
  // one.
  ListedTask only_entry() const;

  // Binds an entry to its inputs, in place of the previous one. Without them it is for timing: it gets seeded
  // ones, and a model takes its own arena, as in an application.
  void bind(const ListedTask& entry, std::vector<std::string> inputs = {}, const NamedSizes& sizes = {});

  void unbind();  // Frees its memory on the device.

  // These work on what is bound. Tensors come dense and row-major.
  std::vector<RunOutput> run();
  std::vector<double> time_ms(double total_ms);
  double sample_ms();  // Once, after a run that warms the caches.
  std::vector<Samples> time_steps(int rounds);
  // Steps must run in order. Gives the step's inner tensors.
  std::vector<std::string> run_step(size_t number);

 private:
  void send_weights();

  std::string folder_;
  Manifest manifest_;
  RunnerClient runner_;
  Device device_;
  bool has_chosen_tasks_;
  std::vector<Tensor> bound_outputs_;
};

}  // namespace hone
