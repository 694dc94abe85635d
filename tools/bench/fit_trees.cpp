// fit-trees LOG...: prints the trees that the trials of these logs train, for tools/train-cost-model.
#include <fmt/format.h>

#include <cstdio>
#include <span>

#include "db/log.h"
#include "tuner/search/history.h"

int main(int argc, char** argv) try {
  hone::LearnedModel model;
  for (const char* file : std::span(argv, argc).subspan(1)) {
    const hone::Log log(file, hone::Log::Mode::Read);
    hone::WarmStarts unused;
    for (const hone::Setting& setting : log.settings()) hone::learn_from_log(log, setting, {}, model, unused);
  }
  model.refresh();
  fmt::print("{}", model.learned().to_json());
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
