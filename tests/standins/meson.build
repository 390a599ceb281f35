standin_args = ['-Wno-unused-parameter']
standin_dep = declare_dependency(include_directories: '.', dependencies: [vendor_headers_dep, glibc_dep])

static_cudart = static_library(
  'cudart_static',
  'cudart.c',
  'static_launch.c',
  c_args: [standin_args, '-DCOPY_NAME="static"'],
  dependencies: standin_dep,
  build_by_default: false,
)

driver_sources = ['cuda.c', 'device.c', 'gpu.c']

# name, major, sources, symbol version, compiler flags, and the stand-in that it is linked to
standins = {}
foreach row : [
  ['cuda', '1', driver_sources, '', [], ''],
  ['cuda-old', '1', driver_sources, '', ['-DBEFORE_KERNEL_NAMES'], ''],
  ['cudart', '13', 'cudart.c', 'libcudart.so.13', [], ''],
  ['cudart-private', '13', 'cudart.c', 'libcudart.so.13', ['-DCOPY_NAME="private"'], ''],
  ['cudart-previous', '12', 'cudart.c', 'libcudart.so.12', ['-DBEFORE_KERNEL_NAMES'], ''],
  ['cudart-older', '11.0', 'cudart.c', 'libcudart.so.11.0', ['-DBEFORE_KERNEL_NAMES'], ''],
  ['cudart-later', '14', 'cudart.c', 'libcudart.so.14', [], ''],
  ['cublas', '13', 'cublas.c', 'libcublas.so.13', ['-DMAJOR=13'], ''],
  ['cublas-previous', '12', 'cublas.c', 'libcublas.so.12', ['-DMAJOR=12'], ''],
  ['cublas-ancient', '10', 'cublas.c', 'libcublas.so.10', ['-DMAJOR=10'], ''],
  ['cublas-older', '11', 'other_major.c', 'libcublas.so.11', ['-DFUNCTION=cublasSgemm_v2'], ''],
  ['cublas-later', '14', 'other_major.c', 'libcublas.so.14', ['-DFUNCTION=cublasSgemm_v2'], ''],
  ['cublasLt-older', '11', 'other_major.c', 'libcublasLt.so.11', ['-DFUNCTION=cublasLtMatmul'], ''],
  ['cudnn-older', '7', 'other_major.c', 'libcudnn.so.7', ['-DFUNCTION=cudnnConvolutionForward'], ''],
  ['cudnn-later', '10', 'other_major.c', 'libcudnn.so.10', ['-DFUNCTION=cudnnConvolutionForward'], ''],
  ['cudnn_graph', '9', 'cudnn_graph.c', 'libcudnn_graph.so.9', [], 'cublas'],
  ['cudnn', '9', 'cudnn.c', 'libcudnn.so.9', [], ''],
  ['nccl', '2', 'nccl.c', '', [], ''],
]
  link_args = ['-Wl,-Bsymbolic', '-Wl,--exclude-libs=ALL']
  if row[3] == ''
    link_args += '-Wl,--hash-style=sysv' # so that both kinds of symbol table get read
  else
    version_script = configure_file(
      input: 'version.map.in',
      output: row[0] + '.map',
      configuration: {'VERSION': row[3]},
    )
    link_args += '-Wl,--version-script=' + meson.current_build_dir() / row[0] + '.map'
  endif
  standins += {
    row[0]: shared_library(
      row[0],
      row[2],
      soversion: row[1],
      c_args: [standin_args, row[4]],
      link_args: link_args,
      build_rpath: '$ORIGIN',
      link_with: row[5] == '' ? static_cudart : standins[row[5]],
      dependencies: standin_dep,
      build_by_default: false,
    ),
  }
  test_programs += standins[row[0]]
endforeach

subdir('cupti')
