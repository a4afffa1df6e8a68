#include "input/names.h"

#include "input/cells.h"

#include <string.h>

static bool is_capital(char letter) {
  return letter != dmd_lower(letter);
}

// The next word, which is empty at the end.
static dmd_text_span take_word(const char** rest, const char* end) {
  const char* start = *rest;
  while (start < end && !dmd_is_letter(*start)) {
    start++;
  }
  const char* next = start + (start < end);
  while (next < end && dmd_is_letter(*next) && (is_capital(next[-1]) || !is_capital(*next))) {
    next++;
  }
  *rest = next;
  return (dmd_text_span){start, (size_t)(next - start)};
}

bool dmd_has_word(const char* name, const char* words) {
  for (const char* end = name + strlen(name); name < end;) {
    if (dmd_is_one_of(take_word(&name, end), words)) {
      return true;
    }
  }
  return false;
}

bool dmd_names_time(const char* name) {
  const dmd_text_span whole = dmd_trim(name);
  const char* rest = whole.start;
  const char* end = rest + strcspn(rest, "([");
  const dmd_text_span first = take_word(&rest, end);
  const dmd_text_span second = take_word(&rest, end);
  // "t_in" and "t_min" are temperatures, and "t1" is one of several channels.
  bool named = *whole.start == 't' && first.length == 1 &&
               (second.length > 0 ? !dmd_is_one_of(second, "in min")
                                  : whole.start + 1 + strspn(whole.start + 1, " ") == end);
  rest = whole.start;
  for (dmd_text_span word = take_word(&rest, end); word.length > 0; word = take_word(&rest, end)) {
    if (dmd_is_one_of(word, "time times date datetime timestamp")) {
      named = true;
    } else if (!dmd_is_one_of(word, "t stamp value elapsed simulation sim flow physical unix epoch utc local "
                                    "in s ms us ns sec seconds min minutes h hours days years")) {
      return false;
    }
  }
  return named;
}

bool dmd_is_unnamed(const char* name) {
  return dmd_trim(name).length == 0 || strncmp(name, "Unnamed: ", strlen("Unnamed: ")) == 0;
}

bool dmd_same_name(const char* a, const char* b) {
  const dmd_text_span first = dmd_trim(a);
  const dmd_text_span second = dmd_trim(b);
  return first.length == second.length && memcmp(first.start, second.start, first.length) == 0;
}
