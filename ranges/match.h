/* Applies rules to a call: which one matches, and what its names come to. */
#pragma once

#include "config/rules.h"
#include "ranges/call.h"
#include "ranges/text.h"

/* The first rule whose conditions all hold, or NULL. A call inside another call cannot be a layer,
 * so it passes over the rules that name one. */
const struct rule *match_rule(const struct rules *rules, const struct call *call, bool outermost);

/* Fills in a name template. A field that the call does not have shows as "?". */
void match_expand(struct text *name, const char *template, const struct call *call);

/* Whether any condition or name depends on the field. */
bool match_uses_field(const struct rules *rules, enum field field);
