# In a folder that is not on the tests' library path, so that each test chooses its CUPTI.
configure_file(input: '../version.map.in', output: 'cupti.map', configuration: {'VERSION': 'libcupti.so.13'})
standins += {
  'cupti': shared_library(
    'cupti',
    'activity.c',
    'callbacks.c',
    'pm_sampling.c',
    soversion: '13',
    c_args: standin_args,
    link_args: ['-Wl,-Bsymbolic', '-Wl,--version-script=' + meson.current_build_dir() / 'cupti.map'],
    link_with: standins['cuda'],
    dependencies: [standin_dep, cupti_headers_dep],
    build_by_default: false,
  ),
}
test_programs += standins['cupti']
