#include "DMDSeries.h"

#include "DMDError.h"
#include "DMDNode.h"
#include "DMDTables.h"

#include <vtkInformation.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace dmd {
namespace {

constexpr int inSituDirections = 32;
// The rest is left for the reader, the mode fields and their rendering.
constexpr double safeShareOfMemory = 0.5;

auto tied(const ReadSettings& s) {
  return std::tie(s.selection, s.fillValues, s.window.ends, s.stride, s.memoryLimit, s.directions,
                  s.logarithmic, s.accumulate, s.windowSteps);
}

} // namespace

bool ReadSettings::operator==(const ReadSettings& other) const {
  return tied(*this) == tied(other);
}

Series::Series(Host& host, ReadSettings settings, int rank)
    : host_(host), settings_(std::move(settings)), rank_(rank), selection_(settings_.selection) {}

bool Series::accumulate(const Input& input, std::optional<double> time, const std::string& checkpoint) {
  time = input.stepAt(time);
  const vtkSmartPointer<vtkDataObject> data = pull(input, time, "the current step");
  if (vtkInformation* stamps = data->GetInformation(); stamps->Has(vtkDataObject::DATA_TIME_STEP())) {
    time = stamps->Get(vtkDataObject::DATA_TIME_STEP());
  }
  // A rank without data may have no stamp.
  double now = time.value_or(-std::numeric_limits<double>::infinity());
  if (const dmd_ranks& ranks = host_.world().ranks; ranks.size > 1) {
    ranks.maximum(ranks.user, &now, 1);
  }
  if (!std::isfinite(now)) {
    fail(DMD_BAD_INPUT, "The input has no time, which Accumulate needs. Update the filter at a time.");
  }
  if (lastSeen_ && now <= *lastSeen_) {
    return false;
  }
  if (lastSeen_ && input.stepsBetween(*lastSeen_, now) > 0) {
    host_.warn("Steps of the input went by without an update of the filter, and are missing from the fit. "
               "Update it at every step.");
  }
  const double gap = now - lastSeen_.value_or(now);
  lastSeen_ = now;
  const std::string step = stepName(seen_++, now, 0, 1);
  if (!settings_.window.holds(now, gap)) {
    return false;
  }

  if (basis_ == nullptr) {
    if (const std::string absent = MeshLayout::absentArray(host_.controller(), data, selection_);
        !absent.empty()) {
      host_.warn(text("The array \"", absent, "\" is absent. Steps are left out until it appears."));
      return false;
    }
    startMesh(data, step, 0);
    if (!checkpoint.empty()) {
      auto restored = std::move(basis_);
      check(context(), dmd_basis_restore(&context(), restored.get(), checkpoint.c_str()));
      basis_ = std::move(restored);
      toSkip_ = dmd_basis_step_count(basis()) > 0 ? settings_.stride - 1 : 0;
    }
  }
  if (now <= dmd_basis_last_time(basis())) {
    return false;
  }
  if (toSkip_ > 0) {
    --toSkip_;
    return false;
  }
  toSkip_ = settings_.stride - 1;
  host_.stage(0, 0);
  append(data, now, 0, step);
  return true;
}

vtkSmartPointer<vtkDataObject> Series::pull(const Input& input, std::optional<double> time,
                                            const std::string& step) {
  vtkSmartPointer<vtkDataObject> data;
  // The producer may communicate, but has finished doing so when it returns.
  agree(host_.world(), [&] {
    data = input.pull(time, host_.controller());
    if (data == nullptr) {
      fail(DMD_BAD_INPUT, "Could not read ", step, ".");
    }
    if (auto* table = vtkTable::SafeDownCast(data)) {
      data = readTable(table, input.producer(), host_.alone());
    }
  });
  return data;
}

void Series::startMesh(vtkDataObject* first, const std::string& step, size_t expectedSteps) {
  auto layout = std::make_unique<MeshLayout>(host_.world(), host_.controller(), first, selection_, step);
  mesh_ = layout.get();
  layout_ = std::move(layout);
  selection_.pointArrays = selection_.cellArrays = selection_.columns = {};
  for (const Quantity& quantity : layout_->quantities()) {
    auto& names = quantity.association == vtkDataObject::POINT  ? selection_.pointArrays
                  : quantity.association == vtkDataObject::CELL ? selection_.cellArrays
                                                                : selection_.columns;
    names.push_back(quantity.name);
  }
  createBasis(basisSettings(expectedSteps));
}

dmd_basis_settings Series::basisSettings(size_t expectedSteps) {
  const int ranksOnNode = host_.shareNode();
  dmd_basis_settings settings{};
  settings.directions = settings_.directions;
  double bytes = settings_.memoryLimit * 1024 * 1024;
  if (settings_.accumulate) {
    // Nothing here may depend on the state of the machine, or a restarted run would not match.
    if (bytes == 0 && settings.directions == 0) {
      settings.directions = std::max(inSituDirections, rank_);
    }
    settings.window_steps = settings_.windowSteps;
  } else if (bytes == 0) {
    double negated = -safeShareOfMemory * static_cast<double>(availableMemory());
    if (const dmd_ranks& ranks = host_.world().ranks; ranks.size > 1) {
      ranks.maximum(ranks.user, &negated, 1);
    }
    bytes = std::max(-negated, 1.0);
  }
  settings.memory_limit = static_cast<size_t>(std::min(std::ceil(bytes / ranksOnNode), 1e18));
  settings.expected_rank = rank_;
  settings.expected_steps = expectedSteps;
  settings.logarithmic = settings_.logarithmic;
  settings.fill_values = settings_.fillValues.data();
  settings.fill_value_count = settings_.fillValues.size();
  return settings;
}

void Series::createBasis(const dmd_basis_settings& settings) {
  dmd_basis* basis = nullptr;
  check(context(), dmd_basis_create(&context(), layout_->core(), &settings, &basis));
  basis_.reset(basis);
}

void Series::append(vtkDataObject* data, double time, size_t run, const std::string& step) {
  Snapshot snapshot;
  agree(context(), [&] {
    host_.progress(0);
    snapshot = mesh_->gather(data, step);
  });
  check(context(), dmd_basis_append(&context(), basis(), snapshot.pieces.data(), time, run));
}

} // namespace dmd
