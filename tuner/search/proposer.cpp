// An evolutionary search in which the cost model is the fitness, so that hundreds of schedules are ranked for
// each batch that is measured. It uses mutation only, without crossover.
//
// The population starts with random samples and the neighbours of the best measured schedule. The first
// generation's children come from the measured parents and the warm starts; later ones from the best measured
// schedule and the leaders so far. No member is ever dropped, so the batch is picked from all generations.
//
// A model's favourites tend to be near copies of each other, and it may be wrong about them all. So a few of
// each family at most may lead, and part of the batch goes to schedules that the model did not choose.
#include "tuner/search/proposer.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace hone {
namespace {

constexpr size_t kRandomSamples = 64;
constexpr int kGenerations = 4;
constexpr size_t kChildren = 160;  // In each generation.
constexpr size_t kSurvivors = 32;
// Differences below this are beyond the model, so they are left to chance; that also varies the batch. Scores
// are logarithms of time, so this is about 4%.
constexpr double kJitter = 0.04;
constexpr int kMostOfOneFamily = 2;
constexpr size_t kOneWildIn = 8;  // The share of a batch that goes to unranked mutations.

struct Member {
  Proposal proposal;
  double score;  // The predicted log time, with jitter; lower is better.
  bool is_new;   // Not tried yet. One that was tried can still be a parent.
};

// Schedules of one family have the same register tiles, and differ only in details.
using Family = std::tuple<const Program*, std::vector<int64_t>>;

Family family_of(const ScheduledTask& scheduled) {
  std::vector<int64_t> tiles;
  for (size_t k = 0; k < scheduled.tilings.size(); ++k) {
    const Tiling& tiling = scheduled.tilings[k];
    tiles.insert(tiles.end(), {tiling.vector_axis, tiling.lanes});
    tiles.insert(tiles.end(), tiling.tile.begin(),
                 tiling.tile.begin() + scheduled.program->nests[k].spatial_count);
  }
  return {scheduled.program.get(), tiles};
}

class Population {
 public:
  Population(const Space& space, const LearnedModel& model, const std::set<Schedule>& tried, Rng& rng)
      : space_(space), model_(model), tried_(tried), rng_(rng) {}

  // Scores the arrivals in one batch and appends them, but for duplicates and those that the space rules out.
  void add(std::vector<ScheduledTask> arrivals) {
    const size_t first = members_.size();
    std::vector<Features> features;
    for (ScheduledTask& scheduled : arrivals) {
      const auto [schedule, is_first] = known_.insert(scheduled.schedule());
      if (!is_first || !space_.allows(*scheduled.program)) continue;
      features.push_back(features_of(scheduled, space_.target()));
      members_.push_back({.proposal = {std::move(scheduled)}, .is_new = !tried_.contains(*schedule)});
    }
    const std::vector<double> predicted = model_.predict(features);
    for (size_t k = 0; k < features.size(); ++k) {
      Member& member = members_[first + k];
      member.proposal.features = std::move(features[k]);
      member.proposal.predicted_log_time = predicted[k];
      member.score = predicted[k] + kJitter * static_cast<double>(random_below(1000, rng_)) / 1000;
    }
  }

  void rank() { std::ranges::stable_sort(members_, {}, &Member::score); }

  // In the present order, with a few of each family at most.
  std::vector<Proposal> leading(size_t count, bool only_new) const {
    std::vector<Proposal> chosen;
    std::map<Family, int> taken;
    for (auto member = members_.begin(); member != members_.end() && chosen.size() < count; ++member) {
      if ((member->is_new || !only_new) &&
          ++taken[family_of(member->proposal.scheduled)] <= kMostOfOneFamily) {
        chosen.push_back(member->proposal);
      }
    }
    return chosen;
  }

 private:
  const Space& space_;
  const LearnedModel& model_;
  const std::set<Schedule>& tried_;
  Rng& rng_;
  std::set<Schedule> known_;
  std::vector<Member> members_;
};

std::vector<ScheduledTask> children_of(const std::vector<ScheduledTask>& parents, size_t count, Space& space,
                                       Rng& rng) {
  std::vector<ScheduledTask> children;
  while (children.size() < count) {
    // The lesser of two draws favours the front of the list.
    const size_t draw = random_below(parents.size(), rng);
    children.push_back(space.mutate(parents[std::min(draw, random_below(parents.size(), rng))], rng));
  }
  return children;
}

}  // namespace

std::vector<Proposal> propose(Space& space, Ranker ranker, const LearnedModel& model,
                              const std::vector<ScheduledTask>& parents,
                              std::vector<ScheduledTask> warm_starts, const std::set<Schedule>& tried,
                              size_t count, Rng& rng) {
  Population population(space, model, tried, rng);
  std::vector<ScheduledTask> samples(kRandomSamples);
  std::ranges::generate(samples, [&] { return space.sample(rng); });
  population.add(std::move(samples));
  if (ranker == Ranker::Random) return population.leading(count, true);

  population.add(space.neighbours(parents[0]));
  std::vector<ScheduledTask> survivors = parents;
  survivors.insert(survivors.end(), warm_starts.begin(), warm_starts.end());
  for (int generation = 0; generation < kGenerations; ++generation) {
    population.add(children_of(survivors, kChildren, space, rng));
    population.rank();
    survivors = {parents[0]};
    for (Proposal& leader : population.leading(kSurvivors, false))
      survivors.push_back(std::move(leader.scheduled));
  }
  // Warm starts are ranked only among themselves, so they are tried even if the model thinks little of them.
  Population borrowed(space, model, tried, rng);
  borrowed.add(std::move(warm_starts));
  // Unranked neighbours of the best let the model learn what it would never have asked for.
  Population wild(space, model, tried, rng);
  wild.add(children_of(parents, kOneWildIn, space, rng));

  std::vector<Proposal> chosen;
  std::set<Schedule> taken;
  for (std::vector<Proposal> list :
       {borrowed.leading((count + 1) / 2, true), wild.leading(count / kOneWildIn, true),
        population.leading(count, true)}) {
    for (Proposal& proposal : list) {
      if (chosen.size() < count && taken.insert(proposal.scheduled.schedule()).second)
        chosen.push_back(std::move(proposal));
    }
  }
  return chosen;
}

}  // namespace hone
