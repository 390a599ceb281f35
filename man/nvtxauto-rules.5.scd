nvtxauto-rules(5)

# NAME

nvtxauto-rules - name, place and hide the ranges of a GPU job

# EXAMPLE

```
[job]
name = Train

[rule]                      ; conditions, then what to call a match
op     = gemm
trans  = TN
k      = 8
layer  = Input projection
color  = #76b900

[rule]
op    = conv
r     = 3-7
layer = Conv {r}x{s} {c}to{k}

[rule]
kernel  = *FillFunctor*
enabled = no
```

To see each call with the fields that it has, run the job with *NVTXAUTO_LOG=debug*. No profiler is
needed for that.

# RULES

The first *[rule]* whose conditions all hold wins. A call that none matches keeps its built-in name.
A rule needs at least one of these keys:

*layer*
	Puts a range of this name around the call. Only an outermost call can be a layer: for the
	kernels of a GEMM, or a GEMM inside a convolution, such rules are passed over.

*domain*
	The NVTX domain, of the call and all inside it. The default for a layer is *Forward*.

*color*
	*#RRGGBB*, or red, orange, yellow, green, cyan, blue, purple, pink, brown, gray, black or white.

*enabled*
	*no* leaves the call, and all inside it, with no range.

In *layer* and *domain*, {_field_} stands for a field of the call, or for *?* if it has none. Write
{{ and }} for plain braces.

A layer's gradient calls have the same shape fields as its forward call. Where the API says that a
call is a gradient, as cuDNN does, the layer's name gets " grad" and the domain is *Gradient*. A rule
with a *direction* condition is taken as it stands; use one for a transposed convolution, whose forward
pass is a dgrad. A GEMM does not say, so tell its gradients by *trans* and shape, and set their
*domain*.

# CONDITIONS

Any field can be a condition, and fails on a call that lacks it.

## Text fields

These take globs, with *|* between alternatives. Only *kernel* minds letter case.

*op*
	gemm, conv, attention, norm, rnn, pool, activation, softmax, blas, collective, graph, kernel or
	other

*api*
	The function, such as cublasGemmEx. cublasSgemm also matches cublasSgemm_v2.

*library*
	cublas, cublaslt, cudnn, nccl, cudart or cuda

*kernel*
	A launch's short name, as its range has it. The glob may also match just the part before "<".

*thread*
	The thread's name at its first GPU call, such as pt_autograd_0

*direction*
	fwd, dgrad (data gradient), wgrad (weight gradient) or bwd (several at once)

*dtype*
	The first input's type: fp64, fp32, fp16, bf16, fp8_e4m3, fp8_e5m2, fp6_e2m3, fp6_e3m2, fp4_e2m1,
	int64, int32, int8, int4, uint64, uint32, uint8, complex128, complex64, complex32 or complex_int8

*dtype_b*, *dtype_out*, *acc*
	The second input's and the result's, where they differ; fp16 where sums are kept in that

*trans*
	N, T or C for each matrix, such as NT

*math*
	What the call may round its inputs to: tf32, fp16 or bf16; or emulated, pedantic, fma or unknown

*mode*, *epilogue*
	The kind of norm, pooling, activation or cell, such as batch, max, relu or lstm; what is fused
	on, such as bias_gelu

*mask*, *layout*
	yes for masked attention; nchw, nhwc, row or tiled

## Number fields

These take a number, a range _A_-_B_, or a comma list of both. So 50,257 is two numbers.

*rank*
	The process's rank, or 0

gemm, blas
	*m n k* as the library got them; *batch*; *groups* for a grouped GEMM

conv
	Input *n c d h w*, filter *k t r s*, output *o p q*, *stride pad dilation groups*. Only a 3-D
	convolution has *d t o*. Where the axes differ, *stride* gives way to *stride_d stride_h stride_w*,
	and so do *pad* and *dilation*.

attention
	*batch heads kv_heads seq kv_seq head_dim v_dim*

rnn
	*batch seq input hidden projection layers directions*

norm, pool, activation, softmax
	*n c d h w*. Legacy pooling adds its window as *t r s stride pad*.

collective
	*elements* as NCCL got them, *ranks root peer*

# JOB

*name*
	Goes into the mark that each process leaves at its first GPU call.

*kernel_ranges*
	*no* drops the range around each kernel launch.

# SYNTAX

The file is UTF-8. Sections and keys ignore letter case. Indentation, blank lines, a byte order mark,
the kind of line end and quotes around a value change nothing.

A line that starts with *;* or *#* is a comment. So is the rest of a line from either one after a space,
but for a colour and for a *#* before a digit, as in "Dense #2". Quote a name to keep them.

A file may have 8 MiB and a name 255 bytes. A job may use 256 domains.

These words need steps, gradient pairing or module names, which this version does not find, and are
reported as problems: *[block]*, *nth*, *pass*, *module*, *cycle*, *round*, *step*, *grad_layer*,
*grad_domain*, *skip_steps*, *max_steps*, *steps_per_epoch* and *step_name*.

# PROBLEMS

*nvtxauto check* lists them all, and *nvtxauto run* and *nvtxauto nsys* refuse to start the job. Under
a bare *LD_PRELOAD* the library warns once, and goes on with built-in names.

A job in which no rule matched says so as it exits. *NVTXAUTO_LOG=info* names each rule that never
matched, such as one that an earlier rule always takes the calls from.

# SEE ALSO

*nvtxauto*(1), *libnvtxauto*(7)
