// Times that have a unit, written as NetCDF's conventions do: "hours since 1970-01-01 00:00", or just "ms".
#ifndef DMD_INPUT_TIME_UNITS_H
#define DMD_INPUT_TIME_UNITS_H

#include "input/dates.h"
#include "support/scope.h"

typedef enum dmd_time_unit {
  DMD_TIME_INPUT,
  DMD_TIME_SECOND,
  DMD_TIME_HOUR,
  DMD_TIME_DAY,
  DMD_TIME_YEAR
} dmd_time_unit;

typedef struct dmd_time_scale {
  double factor;     // a time of the input times this is a time in the unit
  const char* unit;  // "hour", "millisecond"; "" if the input does not say
  const char* units; // with the origin, as in "hours since 1970-01-01 00:00"
} dmd_time_scale;

// `units` and `calendar` may be NULL. Fails if a unit is asked for and the input's is unknown. The texts are
// scratch.
dmd_time_scale dmd_scale_time(dmd_scope* scope, const char* units, const char* calendar, dmd_time_unit unit);

// "millisecond" for "Time (ms)" or "time_ms"; "" if the name does not end in a unit.
const char* dmd_unit_in_name(const char* name);

// Whether the units name one.
bool dmd_read_origin(const char* units, dmd_moment* origin);

// ISO 8601 in UTC, all as long as the finest needs. NULL if the units name no origin in the usual calendar.
const char** dmd_format_dates(dmd_scope* scope, dmd_arena* arena, const double* times, size_t count,
                              const char* units, const char* calendar);

#endif
