#include "ranges/memory.h"

atomic_bool memory_has_run_out;
