nvtxauto(3)

# NAME

nvtxauto_layer_begin, nvtxauto_layer_end, nvtxauto_step, nvtxauto_enable, nvtxauto_flush - mark a job's own layers and steps

# SYNOPSIS

```
#include <nvtxauto.h>

void nvtxauto_layer_begin(const char *name);
void nvtxauto_layer_end(void);
void nvtxauto_step(void);
void nvtxauto_enable(int on);
void nvtxauto_flush(void);
```

The header is for C89 and later, C++, and the host side of CUDA, with gcc or clang. There is nothing to
link with glibc 2.34 or later. An older one needs *-ldl*.

# DESCRIPTION

A job needs no marks. They are for those who would rather name layers in their code than in
*nvtxauto-rules*(5). They do nothing unless *libnvtxauto*(7) is preloaded, is not disabled, and has a
profiler attached.

*nvtxauto_layer_begin*, *nvtxauto_layer_end*
	The calling thread's GPU calls between the two are the layer _name_, whatever a rule or PyTorch
	would call them. Its range opens at the first of those calls, so a layer with none has no range. On a
	thread other than the one that begins steps, each call gets a range of its own.

	Layers nest, and all but the innermost are blocks. Beyond 16 deep they get no range, with one
	warning. The name is copied, up to 255 bytes. NULL or an empty name gives "unnamed".

	Mark only the forward pass. Gradient calls that are paired with a marked layer's forward call
	get its name and " grad", on any thread.

*nvtxauto_step*
	A step begins here, and the one before it ends. Call it at the top of the loop, on one thread.
	Steps are numbered from 0. From the first call on they are no longer detected. Epochs and the
	window of steps count these steps. A first call that comes after a window of detected steps has ended is
	ignored, with a warning.

*nvtxauto_enable*
	With 0, calls on all threads get no ranges, and so neither do their layers and blocks, until it
	is called with another value. Calls do not nest. Steps are still counted, and keep their ranges.
	*nvtxauto learn* sees all calls.

*nvtxauto_flush*
	Under nvtxauto's own recorder, returns once the GPU work launched so far is done and in the process's file, or after 30
	seconds. It makes no CUDA call that waits.

A layer that is still open when its thread begins a step, or ends, is closed there. A warning names it
once. So no layer can lie around the loop: *name* in the rules' *[job]* names the run.

All keep *errno*. They are ignored inside a hooked call, such as in a callback that a library
runs, and are not for signal handlers. Marks made before the process's first GPU call take effect at
that call.

The header looks the library up with *dlsym*(3) as the program or shared object starts, and leaves no
error for *dlerror*(3). Only a mark in an earlier constructor can wipe an error that was waiting.

# EXAMPLES

```
for (int step = 0; step < steps; step++) {
    nvtxauto_step();
    nvtxauto_layer_begin("Encoder");
    for (int i = 0; i < layers; i++) {
        nvtxauto_layer_begin(names[i]);
        forward(i);
        nvtxauto_layer_end();
    }
    nvtxauto_layer_end();
    backward();
    update();
}
```

Other languages call the library's exports, which have *nvtxauto_v1\_* in place of *nvtxauto\_*. In Python:

```
import ctypes

def mark(what, *arguments):
    entry = getattr(ctypes.CDLL(None), "nvtxauto_v1_" + what, None)
    if entry:
        entry(*arguments)

for batch in batches:
    mark("step")
    mark("layer_begin", b"Encoder")  # bytes, not str
    encode(batch)
    mark("layer_end")
```

# SEE ALSO

*nvtxauto*(1), *nvtxauto-rules*(5), *libnvtxauto*(7)
