#include "input/time_units.h"

#include "input/cells.h"
#include "input/dates.h"

#include <math.h>
#include <string.h>

typedef struct unit {
  const char* name;
  const char* spellings;
  double seconds; // or for the last two, years
} unit;

enum { NANOSECOND, MICROSECOND, MILLISECOND, SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, YEAR, UNKNOWN };

static const unit UNITS[] = {
    {"nanosecond", "ns nanosecond nanoseconds", 1e-9},
    {"microsecond", "us \xC2\xB5s \xCE\xBCs microsecond microseconds", 1e-6},
    {"millisecond", "ms msec millisecond milliseconds", 1e-3},
    {"second", "s sec secs second seconds", 1},
    {"minute", "min mins minute minutes", 60},
    {"hour", "h hr hrs hour hours", 3600},
    {"day", "d day days", DMD_SECONDS_A_DAY},
    {"week", "week weeks", 7 * DMD_SECONDS_A_DAY},
    {"month", "month months", 1.0 / 12},
    {"year", "yr yrs year years", 1},
};

static int find_unit(dmd_text_span word) {
  int found = 0;
  while (found < UNKNOWN && !dmd_is_one_of(word, UNITS[found].spellings)) {
    found++;
  }
  return found;
}

static double seconds_in(int which, const char* calendar) {
  const dmd_text_span name = dmd_trim(calendar != NULL ? calendar : "");
  const double days = dmd_is_one_of(name, "360_day")            ? 360
                      : dmd_is_one_of(name, "365_day noleap")   ? 365
                      : dmd_is_one_of(name, "366_day all_leap") ? 366
                                                                : 365.25;
  return UNITS[which].seconds * (which >= MONTH ? days * DMD_SECONDS_A_DAY : 1);
}

// The unit, and what follows it.
static int split_units(const char* units, const char** rest) {
  const char* start = dmd_trim(units != NULL ? units : "").start;
  *rest = start + strcspn(start, " ");
  return find_unit((dmd_text_span){start, (size_t)(*rest - start)});
}

const char* dmd_unit_in_name(const char* name) {
  static const char MARKS[] = " _/()[]";
  int found = UNKNOWN;
  for (name += strspn(name, MARKS); *name != '\0'; name += strspn(name, MARKS)) {
    const size_t length = strcspn(name, MARKS);
    found = find_unit((dmd_text_span){name, length});
    name += length;
  }
  return found < UNKNOWN ? UNITS[found].name : "";
}

dmd_time_scale dmd_scale_time(dmd_scope* scope, const char* units, const char* calendar, dmd_time_unit unit) {
  const char* origin = NULL;
  const int given = split_units(units, &origin);
  if (unit == DMD_TIME_INPUT) {
    return given == UNKNOWN ? (dmd_time_scale){1, "", ""} : (dmd_time_scale){1, UNITS[given].name, units};
  }
  DMD_REQUIRE(scope, given != UNKNOWN, DMD_BAD_SETTING,
              "TimeUnit needs times that have a unit: dates, a column named like \"Time (ms)\", or NetCDF's. "
              "Set it to Input, and scale the times with TimeStep.");
  const int wanted = (const int[]){UNKNOWN, SECOND, HOUR, DAY, YEAR}[unit];
  return (dmd_time_scale){seconds_in(given, calendar) / seconds_in(wanted, calendar), UNITS[wanted].name,
                          dmd_format(scope, &scope->scratch, "%ss%s", UNITS[wanted].name, origin)};
}

bool dmd_read_origin(const char* units, dmd_moment* origin) {
  const char* rest = NULL;
  split_units(units, &rest);
  rest = dmd_trim(rest).start;
  return strncmp(rest, "since ", strlen("since ")) == 0 &&
         dmd_read_date(rest + strlen("since "), false, origin);
}

const char** dmd_format_dates(dmd_scope* scope, dmd_arena* arena, const double* times, size_t count,
                              const char* units, const char* calendar) {
  // The standard calendar is Julian before 15 October 1582.
  enum { FIRST_GREGORIAN_DAY = -141427, FIRST_DAY = -719162, LAST_DAY = 2932896, LENGTH = 32 };
  const char* rest = NULL;
  const int which = split_units(units, &rest);
  const dmd_text_span name = dmd_trim(calendar != NULL ? calendar : "");
  dmd_moment origin;
  if (which == UNKNOWN || !dmd_read_origin(units, &origin) ||
      !(dmd_is_one_of(name, "proleptic_gregorian") ||
        ((name.length == 0 || dmd_is_one_of(name, "standard gregorian")) &&
         origin.day >= FIRST_GREGORIAN_DAY))) {
    return NULL;
  }
  // Each is rounded to the last decimal that a double of its size can be trusted with.
  const double length = seconds_in(which, calendar);
  double largest = DMD_SECONDS_A_DAY;
  for (size_t i = 0; i < count; i++) {
    largest = fmax(largest, fabs(times[i] * length));
  }
  int decimals = (int)fmax(0, fmin(9, floor(-log10(4 * largest * 0x1p-52))));
  const int64_t second = llround(pow(10, decimals));
  int64_t* days = DMD_NEW(scope, int64_t, 2 * count);
  int64_t* ticks = days + count;
  int64_t grain = DMD_SECONDS_A_DAY * second;
  for (size_t i = 0; i < count; i++) {
    const double seconds = times[i] * length + origin.second;
    const double whole_days = floor(seconds / DMD_SECONDS_A_DAY);
    if (!(origin.day + whole_days >= FIRST_DAY && origin.day + whole_days < LAST_DAY)) {
      return NULL;
    }
    ticks[i] = llround((seconds - whole_days * DMD_SECONDS_A_DAY) * (double)second);
    days[i] = (int64_t)(origin.day + whole_days) + ticks[i] / (DMD_SECONDS_A_DAY * second);
    ticks[i] %= DMD_SECONDS_A_DAY * second;
    while (ticks[i] % grain != 0) {
      grain = grain > second ? second : grain / 10;
    }
  }
  for (int64_t coarser = grain; coarser > 1 && decimals > 0; coarser /= 10) {
    decimals--;
  }
  const char** dates = dmd_arena_allocate(scope, arena, count, sizeof *dates + LENGTH);
  for (size_t i = 0; i < count; i++) {
    const dmd_date date = dmd_date_of_day(days[i]);
    const int clock = (int)(ticks[i] / second);
    char whole[96];
    snprintf(whole, sizeof whole, "%04d-%02d-%02dT%02d:%02d:%02d.%09d", date.year, date.month, date.day,
             clock / 3600, clock / 60 % 60, clock % 60, (int)(ticks[i] % second * (1000000000 / second)));
    const size_t shown =
        grain > second ? strlen("2024-01-31") : strlen("2024-01-31T13:45:00") + (decimals > 0);
    dates[i] = memcpy((char*)(dates + count) + i * LENGTH, whole, shown + (size_t)decimals);
  }
  return dates;
}
