// What the text of a table's cell holds. Nothing here depends on the process's locale.
#ifndef DMD_INPUT_CELLS_H
#define DMD_INPUT_CELLS_H

#include <stdbool.h>
#include <stddef.h>

typedef struct dmd_text_span {
  const char* start;
  size_t length;
} dmd_text_span;

// Without surrounding spaces and a byte-order mark.
dmd_text_span dmd_trim(const char* text);

// Whether the text is, in any letter case, one of the lower-case words, which spaces separate.
bool dmd_is_one_of(dmd_text_span text, const char* words);

// Empty, or one of the usual marks such as "NA" and "#DIV/0!".
bool dmd_is_missing(const char* cell);

// A cell read both ways, since "1.234" and "1,234" mean different things in different countries.
typedef struct dmd_numeral {
  double with_point; // NaN if it is no number where a point marks decimals
  double with_comma;
  bool has_point;
  bool has_comma;
} dmd_numeral;

dmd_numeral dmd_read_numeral(const char* cell);

// Whether no word comes before its first digit, as in numbers, most dates and their typing errors.
bool dmd_starts_like_number(const char* cell);

static inline bool dmd_is_digit(char letter) {
  return letter >= '0' && letter <= '9';
}

static inline char dmd_lower(char letter) {
  return letter >= 'A' && letter <= 'Z' ? (char)(letter - 'A' + 'a') : letter;
}

static inline bool dmd_is_letter(char letter) {
  return dmd_lower(letter) >= 'a' && dmd_lower(letter) <= 'z';
}

#endif
