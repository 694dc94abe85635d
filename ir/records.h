// What a tuning log holds (docs/logs.md). A configuration is opaque text here; for a CPU it is a schedule.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace hone {

// The OpenCL device that a probe asked for. A log keeps only its name, with the setting.
struct ProbedGpu {
  std::string name;  // With its driver's version.
  std::string target;
  bool has_half_arithmetic = false;
};

struct DeviceMemory {
  int64_t free_bytes = 0;    // 0 if unknown.
  int64_t thread_bytes = 0;  // What each further thread takes of that.
};

struct Device {
  std::string name;       // A label, unique within a log.
  std::string cpu_model;  // Of the cores in use, as are the three after the features.
  std::vector<std::string> features;
  int cores = 1;
  int64_t l1_bytes = 0;
  int64_t l2_bytes = 0;
  bool is_emulated = false;
  // For people only.
  std::string system;
  std::vector<std::string> clusters;
  std::vector<std::string> opencl_devices;

  ProbedGpu gpu;
  bool is_estimated = false;  // It is only a vendor's model of a device.
  // Fewer than its cores if some are hardware threads of others, or if its time is rationed; 0 is all.
  int usual_threads = 0;
  std::string core;     // Of a device that is only described, whose cpu_model names no core.
  DeviceMemory memory;  // When it was probed; a log does not keep it.
};

// Where a time comes from. Each is less to be trusted than the one before.
enum class Basis : uint8_t { Measured, Emulated, Estimated };

std::string_view to_text(Basis basis);

// Of the times that were taken on it.
Basis basis_of(const Device& device);

// Those that the first release could detect. To hash one more would orphan every record that users have
// stored for a CPU that has it; and a setting's target already tells whose code uses it.
std::vector<std::string> identifying_features(const Device& device);

// Hashes what makes two devices run code alike: never a host name or a measured rate. It is the same in
// every release.
std::string identity_of(const Device& device);

// Where and how things were timed. Times from different settings are never compared or mixed.
struct Setting {
  Device device;
  std::string target;
  int threads = 1;
  // The best rates of the latest run; 0 if none finished.
  double peak_flops_per_second = 0;
  double peak_bytes_per_second = 0;
  std::string accelerator;  // What runs the target's code, with its driver; empty for the CPU.
};

std::string describe(const Setting& setting);

enum class SubjectKind : uint8_t {
  Task,
  Group,  // Steps of a model, fused into one task.
  Model,  // The choice of which steps to fuse.
  File,   // A whole model, as an NPU's tools take it.
};

std::string_view to_text(SubjectKind kind);
// Throws InputError.
SubjectKind parse_subject_kind(std::string_view text);

// What is tuned.
struct Subject {
  std::string key;
  std::string name;  // As first seen; for people only.
  std::string text;  // Canonical.
  SubjectKind kind = SubjectKind::Task;
};

enum class Status : uint8_t {
  Ok,
  BuildFailed,
  BuildTimedOut,
  Crashed,
  TimedOut,
  WrongOutput,
  DeviceLost,
  Refused
};

std::string_view to_text(Status status);
Status parse_status(std::string_view text);

// Who wrote a row, and when. The log fills it in.
struct Stamp {
  std::string run;
  int64_t unix_ms = 0;
};

struct Trial {
  std::string configuration;
  Status status = Status::Ok;
  std::string message;  // Of a failure.
  int round = 0;        // Of the search, within its run.
  int generator = 0;
  std::vector<double> samples_ms;
  std::vector<double> incumbent_samples_ms;  // Taken in turns with those.
  // As a share of the default's time; comparable across a noisy run, as milliseconds are not. 0 if unknown.
  double relative_time = 0;
  double predicted_relative_time = 0;
  std::string details = "{}";  // A JSON object, with what else its target reports.
  Stamp stamp;
};

struct Entrant {
  std::string configuration;
  std::vector<double> samples_ms;
};

// A contest between verified configurations, timed in turns.
struct FinalRound {
  std::string winner;
  double winner_ms = 0;
  double default_ms = 0;
  int generator = 0;
  std::vector<Entrant> entrants;
  int64_t weight = 1;  // How often the subject ran in what was tuned.
  std::string details = "{}";
  Stamp stamp;
};

struct RowCounts {
  int64_t trials = 0;
  int64_t final_rounds = 0;
};

}  // namespace hone
