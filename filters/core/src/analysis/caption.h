// A result in words, for a view or a panel to show.
#ifndef DMD_ANALYSIS_CAPTION_H
#define DMD_ANALYSIS_CAPTION_H

#include "analysis/reader.h"

// Adds to the field data of port 0, from that and the tables: "Chosen", which names the arrays, rank and
// delays; "Captions", one for each mode that can be shown; and "Caption", that of the shown one. A caption
// may be broken at its semicolon.
void dmd_add_captions(dmd_scope* scope, dmd_session* session, const dmd_reader* reader, size_t group);

#endif
