ranges_lib = static_library(
  'ranges',
  'format.c',
  'job.c',
  'label.c',
  'log.c',
  'match.c',
  'memo.c',
  'nvtx.c',
  'ranges.c',
  'tally.c',
  'text.c',
  dependencies: [config_dep, vendor_headers_dep, glibc_dep],
  gnu_symbol_visibility: 'hidden',
)
ranges_dep = declare_dependency(link_with: ranges_lib, dependencies: [config_dep, glibc_dep])
