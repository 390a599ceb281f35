cupti_headers_dep = declare_dependency(include_directories: 'c_headers', dependencies: vendor_headers_dep)

recorder = shared_module(
  'nvtxauto_record',
  'cupti.c',
  'devices.c',
  'file.c',
  'gpu.c',
  'gpu_calls.c',
  'gpu_work.c',
  'guest.c',
  'host.c',
  'nvtx_tool.c',
  'pm_sampling.c',
  'sampler.c',
  'session.c',
  'stream.c',
  dependencies: [format_dep, cupti_headers_dep, glibc_dep],
  gnu_symbol_visibility: 'hidden',
  link_args: ['-Wl,-z,nodelete', '-Wl,-z,defs', '-Wl,--exclude-libs=ALL'],
  install: true,
  install_dir: get_option('libdir') / 'nvtxauto',
)
