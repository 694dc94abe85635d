#include "tuner/device.h"

#include <gmock/gmock.h>

#include "codegen/toolchain.h"
#include "rpc/runner/device.h"
#include "support/checks.h"
#include "tuner/thermostat.h"

namespace hone {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Four little cores, three big ones of which two are rated a little lower, and a prime one.
DeviceReport phone() {
  const WorkFolder root;
  std::string info;
  const std::array khz{1800000, 1800000, 1800000, 1800000, 2256000, 2256000, 2304000, 2840000};
  for (int core = 0; core < std::ssize(khz); ++core) {
    info += fmt::format("processor\t: {}\nCPU implementer\t: 0x41\nCPU part\t: {}\n\n", core,
                        core < 4 ? "0xd05" : "0xd0b");
    const std::string folder = fmt::format("sys/devices/system/cpu/cpu{}/cpufreq", core);
    std::filesystem::create_directories(root.path() / folder);
    root.write(folder + "/cpuinfo_max_freq", std::to_string(khz.at(core)));
  }
  std::filesystem::create_directories(root.path() / "proc");
  root.write("proc/cpuinfo", info);
  return {.features = {"neon", "android"}, .clusters = clusters_of({0, 1, 2, 3, 4, 5, 6, 7}, root.path())};
}

TEST(Cores, AreChosenByCluster) {
  const DeviceReport report = phone();
  EXPECT_THAT(choose_cores(report, {}), ElementsAre(7));
  EXPECT_THAT(choose_cores(report, {.threads = 2}), ElementsAre(7, 6, 5, 4));
  EXPECT_THAT(choose_cores(report, {.cores = "big"}), ElementsAre(7, 6, 5, 4));
  EXPECT_THAT(choose_cores(report, {.cores = "little"}), ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(choose_cores(report, {.cores = "0, 4-5"}), ElementsAre(5, 4, 0));
  EXPECT_THAT(refusal_of([&] { choose_cores(report, {.cores = "6-99999999"}); }), HasSubstr("no core 8"));
  for (const char* text : {"fast", "1;2", "3-1", "1-", "1,x"}) {
    EXPECT_THAT(refusal_of([&] { choose_cores(report, {.cores = text}); }), HasSubstr("no choice of cores"))
        << text;
  }
}

TEST(Cores, InUseArePartOfADevicesIdentity) {
  const DeviceReport report = phone();
  std::set<std::string> identities;
  for (const char* cores : {"", "big", "little", "4-6"})
    identities.insert(identity_of(device_from(report, {.cores = cores})));
  EXPECT_EQ(identities.size(), 4);
  const Device little = device_from(report, {.cores = "little"});
  EXPECT_THAT(difference_between(little, device_from(report, {})), HasSubstr("'Cortex-A55 of"));
  EXPECT_EQ(setting_for(little, {}).target, "arm64-android");
  EXPECT_EQ(setting_for(little, {}).threads, 4);
}

TEST(Targets, AreAlsoTakenAsTvmWritesThem) {
  for (const auto& [text, name] : std::map<std::string, std::string>{
           {"llvm -keys=cpu -link-params=0 -mtriple=arm64-linux-android", "arm64-android"},
           {"TargetHost:llvm -device=arm_cpu -mtriple=aarch64-linux-gnu -mattr=+neon", "arm64"},
           {"llvm -target=armv7l-linux-gnueabihf -mattr=+neon", "armv7"},
           {R"({"kind": "llvm", "mtriple": "armv7a-linux-androideabi"})", "armv7-android"},
           {"llvm -mcpu=skylake-avx512", "x86-64-avx512"},
           {"llvm -mcpu=core-avx2", "x86-64-avx2"}}) {
    EXPECT_EQ(parse_target(text).value().name, name);
  }
  EXPECT_FALSE(parse_target("llvm").has_value());
  EXPECT_THAT(refusal_of([] { parse_target("llvm -mtriple=riscv64-linux-gnu"); }),
              HasSubstr("no code for 'riscv64"));
}

// Gives the seconds of rest in ten minutes, and the mean slowdown while working.
std::pair<double, double> simulate(double heat_per_second, double cooling_per_second, double start = 0) {
  Thermostat thermostat;
  double heat = 0;
  double slowdowns = 0;
  int worked = 0;
  for (int now = 0; now < 600; ++now, ++worked) {
    thermostat.regulate(
        now, [&] { return 1 + heat; },
        [&] {
          ++now;
          heat = std::max(heat - cooling_per_second, 0.0);
          return true;
        });
    heat = std::clamp(heat + heat_per_second, start, 0.8);
    slowdowns += 1 + heat;
  }
  return {thermostat.rested_seconds(), slowdowns / worked};
}

TEST(Thermostat, RestsAHotDeviceAndNoOther) {
  const auto [rested, slowdown] = simulate(0.01, 0.05);
  EXPECT_GT(rested, 0);
  EXPECT_LT(slowdown, 1.25);
  EXPECT_EQ(simulate(0, 0).first, 0);
  EXPECT_LE(simulate(0.5, 0.1).first, 150) << "a quarter of the time at most";
  EXPECT_LE(simulate(0, 0, 0.5).first, 40) << "a slowdown that rest does not cure is accepted";
}

}  // namespace
}  // namespace hone
