#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <gtest/gtest.h>

#include <cmath>
#include <fstream>
#include <sstream>

#include "runtime/half.h"
#include "runtime/opencl_api.h"

namespace hone {
namespace {

TEST(OpenClApi, NamesEveryErrorAsTheStandardsHeaderDoes) {
  std::ifstream header("/usr/include/CL/cl.h");
  int checked = 0;
  for (std::string line; std::getline(header, line);) {
    std::string directive;
    std::string name;
    int code = 0;
    if (!(std::istringstream(line) >> directive >> name >> code) || directive != "#define" || code >= 0 ||
        name == "CL_BUILD_NONE" || name == "CL_BUILD_ERROR" || name == "CL_BUILD_IN_PROGRESS")
      continue;
    EXPECT_EQ(std::string("CL_") + hone_cl_error_name(code), name);
    ++checked;
  }
  EXPECT_GT(checked, 60);
  EXPECT_STREQ(hone_cl_error_name(INT32_MIN), "VENDOR_ERROR");
}

TEST(OpenClApi, HasTheStandardsConstants) {
#define EXPECT_STANDARD(name) EXPECT_EQ(HONE_##name, name)
  EXPECT_STANDARD(CL_OUT_OF_RESOURCES);
  EXPECT_STANDARD(CL_INVALID_WORK_GROUP_SIZE);
  EXPECT_STANDARD(CL_INVALID_WORK_ITEM_SIZE);
  EXPECT_STANDARD(CL_DEVICE_TYPE_CPU);
  EXPECT_STANDARD(CL_DEVICE_TYPE_GPU);
  EXPECT_STANDARD(CL_MEM_ALLOC_HOST_PTR);
  EXPECT_STANDARD(CL_DEVICE_EXTENSIONS);
  EXPECT_STANDARD(CL_DEVICE_MAX_WORK_ITEM_SIZES);
  EXPECT_STANDARD(CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT);
  EXPECT_STANDARD(CL_KERNEL_WORK_GROUP_SIZE);
  EXPECT_STANDARD(CL_PROFILING_COMMAND_START);
  EXPECT_STANDARD(CL_PROFILING_COMMAND_END);
}

TEST(Halves, RoundToTheNearestAndTiesToEven) {
  EXPECT_EQ(hone_float_from(0x3C00), 1);
  EXPECT_EQ(hone_float_from(0x8001), -0x1p-24F);
  for (uint16_t half = 0; half < 0x7BFF; ++half) {
    const float value = hone_float_from(half);
    const float tie = (value + hone_float_from(half + 1)) / 2;
    ASSERT_EQ(hone_half_from(-value), half | 0x8000);
    ASSERT_EQ(hone_half_from(std::nextafter(tie, 0.0F)), half);
    ASSERT_EQ(hone_half_from(tie), half + half % 2);
    ASSERT_EQ(hone_half_from(std::nextafter(tie, INFINITY)), half + 1);
  }
  EXPECT_EQ(hone_float_from(hone_half_from(1e30F)), 65504);
  EXPECT_EQ(hone_float_from(hone_half_from(-INFINITY)), -INFINITY);
  EXPECT_TRUE(std::isnan(hone_float_from(hone_half_from(NAN))));
}

}  // namespace
}  // namespace hone
