#include "input/cells.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_NUMERAL = 400 };

static bool is_space(char letter) {
  return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

dmd_text_span dmd_trim(const char* text) {
  text += strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? 3 : 0;
  while (is_space(*text)) {
    text++;
  }
  size_t length = strlen(text);
  while (length > 0 && is_space(text[length - 1])) {
    length--;
  }
  return (dmd_text_span){text, length};
}

bool dmd_is_one_of(dmd_text_span text, const char* words) {
  for (size_t length = 0; *words != '\0'; words += length + (words[length] == ' ')) {
    length = strcspn(words, " ");
    size_t same = 0;
    while (length == text.length && same < length && dmd_lower(text.start[same]) == words[same]) {
      same++;
    }
    if (same == length) {
      return true;
    }
  }
  return false;
}

bool dmd_is_missing(const char* cell) {
  const dmd_text_span text = dmd_trim(cell);
  return text.length == 0 || (!dmd_is_digit(text.start[text.length - 1]) &&
                              dmd_is_one_of(text, "na <na> n/a nan -nan nat null none missing - -- ? "
                                                  "#n/a #div/0! #value! #ref! #num! #null! #name?"));
}

// Typographic minus signs and spaces, apostrophes between thousands and full-width letters become ASCII.
static bool to_ascii(dmd_text_span text, char* ascii) {
  const unsigned char* next = (const unsigned char*)text.start;
  const unsigned char* end = next + text.length;
  while (next < end && text.length < LONGEST_NUMERAL) {
    unsigned code = *next++;
    if (code >= 0xE0 && end - next >= 2) {
      code = (code & 0x0FU) << 12U | (next[0] & 0x3FU) << 6U | (next[1] & 0x3FU);
      next += 2;
    } else if (code >= 0xC0 && next < end) {
      code = (code & 0x1FU) << 6U | (*next++ & 0x3FU);
    }
    const bool gap = code == '\'' || code == 0xA0 || code == 0x2009 || code == 0x2019 || code == 0x202F;
    code = gap ? ' ' : code == 0x2212 ? '-' : code > 0xFF00 && code < 0xFF5F ? code - 0xFEE0 : code;
    *ascii++ = (char)(code < 0x80 ? code : '?');
  }
  *ascii = '\0';
  return next == end;
}

// digits x 10^exponent, correctly rounded.
static double scaled(char* digits, size_t count, int exponent) {
  static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                  1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
  if (count > 15 || abs(exponent) > 22) {
    // Without a decimal mark, strtod reads alike in every locale.
    snprintf(digits + count, 16, "e%d", exponent);
    return strtod(digits, NULL);
  }
  // Both factors are exact, so the result is rounded once.
  int64_t whole = 0;
  for (size_t i = 0; i < count; i++) {
    whole = 10 * whole + (digits[i] - '0');
  }
  return exponent < 0 ? (double)whole / POWERS[-exponent] : (double)whole * POWERS[exponent];
}

// Without a sign. Thousands come in threes, after one to three digits that do not start with 0.
static double read_magnitude(const char* text, char decimal, char thousands) {
  char digits[LONGEST_NUMERAL + 16];
  size_t count = 0;
  while (dmd_is_digit(*text)) {
    digits[count++] = *text++;
  }
  const bool may_group = count > 0 && count <= 3 && digits[0] != '0';
  while (may_group && (*text == thousands || *text == ' ') && strspn(text + 1, "0123456789") == 3) {
    memcpy(digits + count, text + 1, 3);
    count += 3;
    text += 4;
  }
  int exponent = 0;
  if (*text == decimal) {
    for (text++; dmd_is_digit(*text); exponent--) {
      digits[count++] = *text++;
    }
  }
  // Fortran writes D.
  if (dmd_lower(*text) == 'e' || dmd_lower(*text) == 'd') {
    const int sign = text[1] == '-' ? -1 : 1;
    text += text[1] == '-' || text[1] == '+' ? 2 : 1;
    count = dmd_is_digit(*text) ? count : 0;
    int power = 0;
    for (; dmd_is_digit(*text) && power < 100000; text++) {
      power = 10 * power + (*text - '0');
    }
    exponent += sign * power;
  }
  return count > 0 && *text == '\0' ? scaled(digits, count, exponent) : NAN;
}

dmd_numeral dmd_read_numeral(const char* cell) {
  char ascii[LONGEST_NUMERAL];
  if (!to_ascii(dmd_trim(cell), ascii) || ascii[0] == '\0') {
    return (dmd_numeral){.with_point = NAN, .with_comma = NAN};
  }
  char* text = ascii;
  char* last = ascii + strlen(ascii) - 1;
  double sign = 1;
  if (*text == '-' || *text == '+') {
    sign = *text++ == '-' ? -1 : 1;
  } else if (*last == '-' || (*text == '(' && *last == ')')) { // as accountants write it
    sign = -1;
    text += *last == ')';
    *last = '\0';
  }
  dmd_numeral numeral = {.has_point = strchr(text, '.') != NULL, .has_comma = strchr(text, ',') != NULL};
  if (dmd_is_letter(*text) && dmd_is_one_of(dmd_trim(text), "inf infinity")) {
    numeral.with_point = numeral.with_comma = sign * INFINITY;
  } else {
    numeral.with_point = sign * read_magnitude(text, '.', ',');
    numeral.with_comma =
        numeral.has_point || numeral.has_comma ? sign * read_magnitude(text, ',', '.') : numeral.with_point;
  }
  return numeral;
}

bool dmd_starts_like_number(const char* cell) {
  const char* next = cell;
  while (*next != '\0' && !dmd_is_digit(*next) && !dmd_is_letter(*next) && (unsigned char)*next < 0x80) {
    next++;
  }
  if (dmd_is_digit(*next)) {
    return true;
  }
  const dmd_numeral numeral = dmd_read_numeral(cell);
  return !isnan(numeral.with_point) || !isnan(numeral.with_comma);
}
