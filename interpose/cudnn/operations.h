/* Follows the attributes that make up tensors and operations in cuDNN's graph API. */
#pragma once

#include "interpose/cudnn/records.h"

/* Notes an attribute that was set, if it is one of theirs. Takes the records' lock when it is. */
void operations_note(uintptr_t descriptor, cudnnBackendAttributeName_t attribute, int64_t count,
                     const void *elements);
