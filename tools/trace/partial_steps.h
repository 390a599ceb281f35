/* Keeps what a cut did to a trace's steps out of its per-step figures, and tells the user. */
#pragma once

#include "tools/trace/trace.h"

/* After steps_choose. Ends the command if several steps were chosen and none is whole. */
void partial_steps_leave_out(struct trace *trace);
