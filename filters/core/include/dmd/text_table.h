// The decisions in reading a table from a text file. The host decodes the file and splits it, with its own
// library:
//
//   dmd_find_dialect on the text; split the text into cells; dmd_find_frame on the cells.
//
// The rows that the frame keeps, under its names, are then given to an analysis as columns of text.
#ifndef DMD_TEXT_TABLE_H
#define DMD_TEXT_TABLE_H

#include "dmd/context.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct dmd_dialect {
  char separator; // ' ' stands for any run of spaces and tabs
  size_t width;   // no line has more fields
} dmd_dialect;

// The text is UTF-8. `separator` is the user's choice, or 0 to find it.
DMD_API dmd_status dmd_find_dialect(dmd_context* context, const char* text, size_t size, char separator,
                                    dmd_dialect* dialect);

typedef struct dmd_table_frame {
  size_t column_count;      // from the left; the others are empty
  const char* const* names; // all different
  size_t row_count;         // without titles, names, units and comments
  const size_t* rows;       // where each is among the cells
  size_t first_gap[2];      // the row and column, from 1, of the first number that is left blank; or 0
} dmd_table_frame;

// `cells` has `width` texts for each line. Without `named`, no line is taken for the columns' names. Release
// the frame with dmd_free.
DMD_API dmd_status dmd_find_frame(dmd_context* context, const char* const* cells, size_t lines, size_t width,
                                  bool named, dmd_table_frame** frame);

#ifdef __cplusplus
}
#endif

#endif
