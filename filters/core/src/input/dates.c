#include "input/dates.h"

#include "input/cells.h"

#include <string.h>

static bool is_leap(int64_t year) {
  return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
}

static int month_length(int year, int month) {
  static const int LENGTHS[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
  return LENGTHS[month - 1] + (month == 2 && is_leap(year));
}

// For years from 1 on.
static int64_t day_of_date(dmd_date date) {
  enum { DAYS_BEFORE_1970 = 719162 };
  const int64_t years = date.year - 1;
  int64_t day = 365 * years + years / 4 - years / 100 + years / 400 - DAYS_BEFORE_1970 + date.day - 1;
  for (int month = 1; month < date.month; month++) {
    day += month_length(date.year, month);
  }
  return day;
}

dmd_date dmd_date_of_day(int64_t day) {
  dmd_date date = {1971 + (int)((double)day / 365.2425), 1, 1};
  while (day_of_date(date) > day) {
    date.year--;
  }
  for (date.day += (int)(day - day_of_date(date)); date.day > month_length(date.year, date.month);) {
    date.day -= month_length(date.year, date.month++);
  }
  return date;
}

// Each function takes its part off the front.
typedef struct reader {
  const char* next;
  const char* end;
  bool good;
} reader;

static reader reader_of(const char* text) {
  const dmd_text_span span = dmd_trim(text);
  return (reader){span.start, span.start + span.length, true};
}

static size_t digits_ahead(const reader* in) {
  return strspn(in->next, "0123456789");
}

static bool take(reader* in, const char* letters) {
  const bool found = in->next < in->end && strchr(letters, *in->next) != NULL;
  in->next += found;
  return found;
}

static void skip(reader* in, const char* letters) {
  while (take(in, letters)) {
  }
}

static dmd_text_span word_ahead(const reader* in) {
  dmd_text_span word = {in->next, 0};
  while (dmd_is_letter(word.start[word.length])) {
    word.length++;
  }
  return word;
}

static bool take_word(reader* in, const char* words) {
  const dmd_text_span word = word_ahead(in);
  const bool found = dmd_is_one_of(word, words);
  in->next += found ? word.length : 0;
  return found;
}

static int take_number(reader* in, int width, int least, int most) {
  int value = 0;
  in->good &= dmd_is_digit(*in->next);
  for (; width > 0 && dmd_is_digit(*in->next); width--) {
    value = 10 * value + (*in->next++ - '0');
  }
  in->good &= least <= value && value <= most;
  return value;
}

// From 1, or 0.
static int take_month_name(reader* in) {
  static const char* const NAMES[] = {
      "jan january", "feb february", "mar march",          "apr april",   "may",          "jun june",
      "jul july",    "aug august",   "sep sept september", "oct october", "nov november", "dec december"};
  for (int month = 0; month < 12 && dmd_is_letter(*in->next); month++) {
    if (take_word(in, NAMES[month])) {
      return month + 1;
    }
  }
  return 0;
}

static int take_year(reader* in) {
  in->good &= digits_ahead(in) >= 4;
  return take_number(in, 4, 1, 9999);
}

static dmd_date take_date(reader* in, bool month_first) {
  dmd_date date = {.month = take_month_name(in), .day = 1};
  if (date.month == 0 && digits_ahead(in) >= 4) {
    date.year = take_year(in);
    take(in, "-/.");
    date.month = dmd_is_letter(*in->next) ? take_month_name(in) : take_number(in, 2, 1, 12);
    take(in, "-/.");
    date.day = in->next < in->end ? take_number(in, 2, 1, 31) : 1;
    return date;
  }
  skip(in, "-/., ");
  date.day = digits_ahead(in) < 4 ? take_number(in, 2, 1, 31) : 1;
  // Those who write points put the day first.
  month_first &= *in->next != '.';
  skip(in, "-/., ");
  if (date.month == 0 && (date.month = take_month_name(in)) == 0) {
    const int second = take_number(in, 2, 1, 31);
    date = month_first ? (dmd_date){0, date.day, second} : (dmd_date){0, second, date.day};
  }
  skip(in, "-/., ");
  date.year = take_year(in);
  return date;
}

static double take_clock(reader* in) {
  double seconds = 3600 * take_number(in, 2, 0, 24);
  for (int unit = 60; unit > 0 && (take(in, ":") || dmd_is_digit(*in->next)); unit /= 60) {
    seconds += unit * take_number(in, 2, 0, 60);
  }
  double fraction = 0;
  double whole = 1;
  for (const bool marked = take(in, ".,"); marked && dmd_is_digit(*in->next); in->next++) {
    if (whole < 1e15) {
      fraction = 10 * fraction + (*in->next - '0');
      whole *= 10;
    }
  }
  return seconds + fraction / whole;
}

static double take_time_of_day(reader* in) {
  const double noon = 12 * 3600;
  double seconds = take_clock(in);
  skip(in, " ");
  if (take_word(in, "am")) {
    seconds -= seconds >= noon ? noon : 0;
  } else if (take_word(in, "pm")) {
    seconds += seconds < noon ? noon : 0;
  }
  skip(in, " ");
  take_word(in, "z utc gmt");
  return seconds - (take(in, "+") ? take_clock(in) : take(in, "-") ? -take_clock(in) : 0);
}

bool dmd_read_date(const char* text, bool month_first, dmd_moment* moment) {
  reader in = reader_of(text);
  const dmd_date date = take_date(&in, month_first);
  if (!in.good || date.month < 1 || date.month > 12 || date.day > month_length(date.year, date.month)) {
    return false;
  }
  skip(&in, "T_, ");
  take_word(&in, "z utc gmt");
  *moment = (dmd_moment){(double)day_of_date(date), in.next < in.end ? take_time_of_day(&in) : 0};
  return in.good && in.next == in.end;
}

bool dmd_read_clock(const char* text, double* second) {
  reader in = reader_of(text);
  *second = take_time_of_day(&in);
  return in.good && in.next == in.end;
}

bool dmd_resembles_date(const char* text) {
  reader in = reader_of(text);
  if (take_month_name(&in) > 0) {
    skip(&in, "-/., ");
    return digits_ahead(&in) > 0;
  }
  const size_t first = digits_ahead(&in);
  in.next += first;
  const char mark = *in.next;
  if (first == 0 || !take(&in, first == 8 ? "T" : "-/. ")) {
    return false;
  }
  if (first == 8 || take_month_name(&in) > 0) {
    return true;
  }
  // "1.234.567" is a number, and "2024-01" a month.
  const size_t second = digits_ahead(&in);
  return second > 0 && second <= 2 && mark != ' ' && (in.next[second] == mark || (first == 4 && mark == '-'));
}

bool dmd_resembles_clock(const char* text) {
  reader in = reader_of(text);
  const size_t hours = digits_ahead(&in);
  in.next += hours;
  return hours > 0 && take(&in, ":") && digits_ahead(&in) >= 2;
}
