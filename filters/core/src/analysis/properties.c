#include "analysis/properties.h"

#include "dmd.h"

#include <float.h>
#include <limits.h>
#include <math.h>

// Each gives all of a dmd_property but its name.
#define INTEGER(cost, initial, least, most)                                                                  \
  DMD_PROPERTY_INTEGER, DMD_COST_##cost, 1, initial, least, most, NULL
#define REAL(cost, initial, least, most) DMD_PROPERTY_REAL, DMD_COST_##cost, 1, initial, least, most, NULL
#define SWITCH(cost, initial) DMD_PROPERTY_SWITCH, DMD_COST_##cost, 1, initial, 0, 1, NULL
#define RANGE(cost) DMD_PROPERTY_REAL, DMD_COST_##cost, 2, 0, -INFINITY, INFINITY, NULL
#define TEXT(cost) DMD_PROPERTY_TEXT, DMD_COST_##cost, 1, 0, 0, 0, NULL
#define LIST(cost, type) DMD_PROPERTY_##type, DMD_COST_##cost, 0, 0, -INFINITY, INFINITY, NULL
#define TEXTS(...) ((const char* const[]){__VA_ARGS__, NULL})
#define CHOICE(cost, ...)                                                                                    \
  DMD_PROPERTY_CHOICE, DMD_COST_##cost, 1, 0, 0,                                                             \
      (double)sizeof TEXTS(__VA_ARGS__) / sizeof(const char*) - 2, TEXTS(__VA_ARGS__)

static const struct {
  unsigned groups;
  dmd_property property;
} table[] = {
    {DMD_GROUP_SERIES, {"PointArrays", LIST(READ, TEXT)}},
    {DMD_GROUP_SERIES, {"CellArrays", LIST(READ, TEXT)}},
    {DMD_GROUP_SERIES, {"Columns", LIST(READ, TEXT)}},
    {DMD_GROUP_SERIES, {"TimeColumn", TEXT(READ)}},
    {DMD_GROUP_SERIES, {"RunColumn", TEXT(READ)}},
    {DMD_GROUP_SERIES, {"TimeWindow", RANGE(READ)}},
    {DMD_GROUP_SERIES, {"Stride", INTEGER(READ, 1, 1, INT_MAX)}},
    {DMD_GROUP_SERIES, {"TimeUnit", CHOICE(READ, "Input", "Second", "Hour", "Day", "Year")}},
    {DMD_GROUP_SERIES, {"Weighting", CHOICE(READ, "Volume", "Uniform", "Spherical")}},
    {DMD_GROUP_SERIES, {"WeightArray", TEXT(READ)}},
    {DMD_GROUP_SERIES, {"MaskArray", TEXT(READ)}},
    {DMD_GROUP_SERIES, {"FillValues", LIST(READ, REAL)}},
    {DMD_GROUP_SERIES, {"Outliers", CHOICE(READ, "Automatic", "Keep")}},
    {DMD_GROUP_SERIES | DMD_UNRECORDED, {"MemoryLimit", REAL(READ, 0, 0, INFINITY)}},
    {DMD_GROUP_SERIES, {"Directions", INTEGER(READ, 0, 2, DMD_MAX_DIRECTIONS)}},
    {DMD_GROUP_SERIES, {"TimeStep", REAL(FIT, 0, 0, DBL_MAX)}},
    {DMD_GROUP_SERIES, {"Scaling", CHOICE(FIT, "Automatic", "Unscaled")}},
    {DMD_GROUP_SERIES | DMD_UNRECORDED, {"Accumulate", SWITCH(READ, 0)}},
    {DMD_GROUP_SERIES | DMD_UNRECORDED, {"SolveEvery", INTEGER(FIT, 0, 0, INT_MAX)}},
    {DMD_GROUP_SERIES, {"WindowSteps", INTEGER(READ, 0, 3, DMD_MAX_STEPS)}},
    {DMD_GROUP_SERIES | DMD_UNRECORDED, {"CheckpointFile", TEXT(FIT)}},

    {DMD_GROUP_DYNAMICS | DMD_GROUP_POD | DMD_GROUP_WINDOWED, {"Rank", INTEGER(FIT, 0, 0, DMD_MAX_RANK)}},
    {DMD_GROUP_DYNAMICS | DMD_GROUP_WINDOWED, {"Delays", INTEGER(FIT, 0, 0, DMD_MAX_DELAYS)}},
    {DMD_GROUP_DYNAMICS | DMD_GROUP_WINDOWED, {"SubtractMean", SWITCH(FIT, 0)}},
    {DMD_GROUP_DYNAMICS | DMD_GROUP_WINDOWED, {"ShownMode", INTEGER(VIEW, 0, 0, INT_MAX)}},
    {DMD_GROUP_DYNAMICS, {"Plane", CHOICE(VIEW, "Discrete", "Continuous")}},
    {DMD_GROUP_DYNAMICS, {"ReferenceLength", REAL(VIEW, 0, 0, DBL_MAX)}},
    {DMD_GROUP_DYNAMICS, {"ReferenceVelocity", REAL(VIEW, 0, 0, DBL_MAX)}},

    {DMD_GROUP_LINEAR | DMD_GROUP_BAYESIAN, {"ControlColumns", LIST(FIT, TEXT)}},
    {DMD_GROUP_LINEAR | DMD_GROUP_BAYESIAN, {"Stable", SWITCH(FIT, 0)}},
    {DMD_GROUP_LINEAR,
     {"Method", CHOICE(FIT, "Automatic", "Exact", "Total Least Squares", "Optimal Low Rank", "Optimized")}},
    {DMD_GROUP_LINEAR, {"Sparsity", REAL(FIT, 0, 0, DBL_MAX)}},

    {DMD_GROUP_BAYESIAN, {"Model", CHOICE(FIT, "State Space", "Paired")}},
    {DMD_GROUP_BAYESIAN, {"CredibleLevel", REAL(VIEW, 0.95, 0, 1)}},
    {DMD_GROUP_BAYESIAN, {"Draws", INTEGER(FIT, 0, DMD_MIN_DRAWS, DMD_MAX_DRAWS)}},
    {DMD_GROUP_BAYESIAN, {"Seed", INTEGER(FIT, 0, -0x1p53, 0x1p53)}},
    {DMD_GROUP_BAYESIAN, {"ModePrior", CHOICE(FIT, "Per Mode", "Per Point", "Sparse")}},
    {DMD_GROUP_BAYESIAN, {"Chains", INTEGER(FIT, 4, 0, DMD_MAX_CHAINS)}},
    {DMD_GROUP_BAYESIAN, {"BurnIn", INTEGER(FIT, 0, 0, DMD_MAX_BURN_IN)}},
    {DMD_GROUP_BAYESIAN, {"PriorShape", REAL(FIT, 0, 1e-30, 1e6)}},
    {DMD_GROUP_BAYESIAN, {"PriorRate", REAL(FIT, 0, 1e-30, 1e6)}},

    {DMD_GROUP_KERNEL, {"Kernel", CHOICE(FIT, "Gaussian", "Polynomial", "Logarithmic", "Linear")}},
    {DMD_GROUP_KERNEL, {"Algorithm", CHOICE(FIT, "Optimal", "Williams")}},
    {DMD_GROUP_KERNEL, {"Degree", INTEGER(FIT, 2, 0, DMD_MAX_DEGREE)}},
    {DMD_GROUP_KERNEL, {"Bandwidth", REAL(FIT, 0, 0, DBL_MAX)}},
    {DMD_GROUP_KERNEL, {"Cut", REAL(FIT, 0, 0, 1)}},

    {DMD_GROUP_POD, {"SubtractMean", SWITCH(FIT, 1)}},

    {DMD_GROUP_SPECTRAL, {"BlockLength", INTEGER(FIT, 0, 4, DMD_MAX_STEPS)}},
    {DMD_GROUP_SPECTRAL, {"ShownFrequency", REAL(FIT, 0, 0, DBL_MAX)}},
    {DMD_GROUP_SPECTRAL, {"ShownMode", INTEGER(FIT, 0, 0, INT_MAX)}},
    {DMD_GROUP_WINDOWED, {"WindowLength", INTEGER(FIT, 0, 3, DMD_MAX_STEPS)}},
    {DMD_GROUP_SPECTRAL | DMD_GROUP_WINDOWED, {"Overlap", REAL(FIT, 0.5, 0, 0.99)}},
    {DMD_GROUP_SPECTRAL | DMD_GROUP_WINDOWED, {"CredibleLevel", REAL(FIT, 0.95, 0, 1)}},

    {DMD_GROUP_RECONSTRUCTION, {"Modes", LIST(VIEW, INTEGER)}},
    {DMD_GROUP_RECONSTRUCTION, {"FrequencyBand", RANGE(VIEW)}},
    {DMD_GROUP_RECONSTRUCTION, {"Coefficients", CHOICE(VIEW, "Fitted", "Free Run", "One Cycle")}},
    {DMD_GROUP_RECONSTRUCTION, {"ForecastSteps", INTEGER(VIEW, 0, 0, DMD_MAX_FORECAST_STEPS)}},
    {DMD_GROUP_RECONSTRUCTION, {"Run", INTEGER(VIEW, 1, 0, INT_MAX)}},
};

bool dmd_is_recorded(const dmd_property* property) {
  size_t row = 0;
  while (&table[row].property != property) {
    row++;
  }
  return (table[row].groups & DMD_UNRECORDED) == 0;
}

const dmd_property* dmd_group_property(unsigned groups, size_t index) {
  for (size_t row = 0; row < sizeof table / sizeof *table; row++) {
    if ((table[row].groups & groups) != 0 && index-- == 0) {
      return &table[row].property;
    }
  }
  return NULL;
}
