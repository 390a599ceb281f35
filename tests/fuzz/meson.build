# scripts/fuzz builds these with libFuzzer. In any other build they are tests that replay the seeds.
is_fuzzing = '-fsanitize=fuzzer-no-link' in get_option('c_args')

# Both readers' targets hold most of the command, which is compiled once.
trace_libraries = [sqlite_dep, yajl_dep, zlib_dep, libm_dep]
whole_trace = static_library(
  'whole_trace',
  'sweep.c',
  'whole_trace.c',
  util_sources,
  export_sources,
  report_sources,
  trace_sources,
  c_args: [
    '-Wno-unused-parameter',
    '-Wno-missing-field-initializers',
    '-DSORTER_MEMORY=16384',
    '-DDATA_FOLDER="@0@"'.format(meson.project_source_root() / 'tools/data'),
  ],
  dependencies: [ranges_dep, trace_libraries],
  build_by_default: false,
)
whole_trace_dep = declare_dependency(
  link_whole: whole_trace,
  link_args: '-Wl,--wrap=kernel_class_of,--wrap=traffic_of,--wrap=peaks_of',
  dependencies: trace_libraries,
)

fuzz_targets = {
  'rules': {},
  'template': {},
  'kernel_name': {},
  'cubin': {'sources': ['../../recorder/cubin.c', '../../recorder/sass.c']},
  'fatbin': {'sources': '../../recorder/fatbin.c', 'dependencies': [lz4_dep, zstd_dep]},
  'recording': {'sources': 'mutate_words.c', 'dependencies': whole_trace_dep},
  'torch_json': {
    'sources': 'mutate_tokens.c',
    'link_args': '-Wl,--wrap=fail',
    'dependencies': whole_trace_dep,
  },
}
foreach name, more : fuzz_targets
  target = executable(
    'fuzz_' + name,
    'fuzz_@0@.c'.format(name),
    more.get('sources', []),
    is_fuzzing ? [] : 'replay_seeds.c',
    c_args: ['-Wno-unused-parameter', '-Wno-missing-field-initializers'],
    link_args: [is_fuzzing ? '-fsanitize=fuzzer' : [], more.get('link_args', [])],
    dependencies: [ranges_dep, more.get('dependencies', [])],
    build_by_default: false,
  )
  if not is_fuzzing
    test(name + ' seeds', target, args: meson.current_source_dir() / 'seeds' / name, timeout: 300)
  endif
endforeach
