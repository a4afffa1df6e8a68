// Which letter separates the fields of a text file.
#include "dmd/text_table.h"

#include "support/matrix.h"

#include <string.h>

// In order of preference: a comma may also mark decimals, and a space may part a date from its time.
static const char SEPARATORS[] = "\t;|, ";
enum { SPACE = sizeof SEPARATORS - 2, CHOSEN, KINDS };

typedef struct job {
  const char* text;
  size_t size;
  char separator;
  dmd_dialect* dialect;
} job;

// Counts each kind of separator outside quotes. Returns the line's end.
static const char* count_line(const char* line, const char* end, char chosen, size_t* counts) {
  bool quoted = false;
  bool in_field = false;
  size_t fields = 0;
  for (; line < end && *line != '\n' && *line != '\r'; line++) {
    const char letter = *line;
    const bool blank = (letter == ' ' || letter == '\t') && !quoted;
    fields += !blank && !in_field;
    in_field = !blank;
    quoted ^= letter == '"';
    for (size_t kind = 0; kind < SPACE && !quoted; kind++) {
      counts[kind] += letter == SEPARATORS[kind];
    }
    counts[CHOSEN] += letter == chosen && !quoted;
  }
  counts[SPACE] = fields;
  return line;
}

// How many lines have the commonest count, if that is not 0.
static size_t agreement(dmd_scope* scope, const size_t* counts, size_t lines, size_t most) {
  size_t* tally = DMD_NEW(scope, size_t, most + 1);
  size_t best = 0;
  for (size_t line = 0; line < lines; line++) {
    tally[counts[line * KINDS]]++;
  }
  for (size_t count = 1; count <= most; count++) {
    best = dmd_max(best, tally[count]);
  }
  return 2 * tally[0] > lines ? 0 : best;
}

static void find_dialect(dmd_scope* scope, void* arguments) {
  const job* self = arguments;
  // The last lines vote, since titles stand at the top.
  enum { VOTERS = 1000 };
  size_t* counts = DMD_NEW(scope, size_t, VOTERS * KINDS);
  size_t most[KINDS] = {0};
  size_t lines = 0;
  size_t voters = 0;
  bool clocks = false;
  for (const char *line = self->text, *end = line + self->size; line < end; line += line < end) {
    size_t own[KINDS] = {0};
    const char* start = line;
    line = count_line(line, end, self->separator, own);
    if (own[SPACE]-- == 0) {
      continue;
    }
    lines++;
    for (size_t kind = 0; kind < KINDS; kind++) {
      most[kind] = dmd_max(most[kind], own[kind]);
    }
    if (*start != '#' && *start != '%') {
      memcpy(counts + voters++ % VOTERS * KINDS, own, sizeof own);
      clocks = own[SPACE] == 1 && memchr(start, ':', (size_t)(line - start)) != NULL;
    }
  }
  size_t best = self->separator == ' ' ? SPACE : self->separator != 0 ? CHOSEN : 0;
  for (size_t kind = 0, votes = 0; self->separator == 0 && kind <= SPACE; kind++) {
    const size_t own = agreement(scope, counts + kind, dmd_min(voters, VOTERS), most[kind]);
    if (own > votes && (kind != SPACE || (votes == 0 && !clocks))) {
      votes = own;
      best = kind;
    }
  }
  *self->dialect = (dmd_dialect){(char)(best == CHOSEN ? self->separator : SEPARATORS[best]), most[best] + 1};
  DMD_REQUIRE(scope, (double)lines * (double)most[best] <= 16.0 * (double)self->size + 1e6, DMD_BAD_INPUT,
              "One line of the file has %zu fields, far more than the others. Remove or mend it.",
              most[best] + 1);
}

dmd_status dmd_find_dialect(dmd_context* context, const char* text, size_t size, char separator,
                            dmd_dialect* dialect) {
  return dmd_run(context, find_dialect, &(job){text, size, separator, dialect});
}
