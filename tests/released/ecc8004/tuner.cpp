// Lists a model's tasks, tunes them for some trials, and compiles the model from the log.
#include <hone/hone.h>

#include <iostream>

int main(int argc, char** argv) try {
  if (argc != 5) {
    std::cerr << "usage: tuner-example MODEL LOG FOLDER TRIALS\n";
    return 2;
  }
  for (const hone::TaskInfo& task : hone::list_tasks({.input = argv[1]}).tasks)
    std::cout << task.index << ' ' << task.name << ", " << task.flops << " FLOPs\n";

  const hone::Job job{.input = argv[1], .log = argv[2]};
  const hone::TuneResult tuned = hone::tune(job, {.trials = std::stoi(argv[4])});
  std::cout << tuned.default_ms << " ms -> " << tuned.best_ms << " ms, " << tuned.basis << '\n';

  const hone::CompileResult compiled = hone::compile(job, argv[3]);
  std::cout << compiled.tuned << " tuned, " << compiled.untuned << " untuned\n";
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
