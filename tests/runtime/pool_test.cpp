#include "runtime/pool.h"

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <thread>
#include <vector>

namespace hone {
namespace {

int32_t count_visits(void* const* buffers, int32_t begin, int32_t end, int32_t /*thread*/) {
  for (int32_t part = begin; part < end; ++part) ++static_cast<int*>(buffers[0])[part];
  return 0;
}

TEST(Pool, DoesEveryPartOnceWhetherItsThreadsAreAwakeOrAsleep) {
  for (const int threads : {1, 2, 5}) {
    hone_pool* pool = hone_pool_create(threads);
    ASSERT_NE(pool, nullptr);
    for (int parts = 1; parts < 300; ++parts) {
      std::vector<int> visits(parts);
      const std::array<void*, 1> buffers{visits.data()};
      hone_parallel(pool, count_visits, buffers.data(), parts);
      EXPECT_THAT(visits, testing::Each(1));
      if (parts % 100 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(50));
    }
    hone_pool_destroy(pool);
  }
}

TEST(Pool, AForkedChildMayDestroyOneThatItInheritedAfterMakingItsOwn) {
  hone_pool* inherited = hone_pool_create(3);
  const pid_t child = fork();
  if (child == 0) {
    alarm(20);
    hone_pool* own = hone_pool_create(3);
    hone_pool_destroy(inherited);
    hone_pool_destroy(own);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  hone_pool_destroy(inherited);
}

}  // namespace
}  // namespace hone
