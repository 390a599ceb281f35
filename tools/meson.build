subdir('base')
subdir('data')
subdir('export')
subdir('python')
subdir('recorder')
subdir('report')
subdir('trace')

# Relative to the command, so that an installed tree can be moved.
relative_args = []
foreach macro, folder : {
  'LIBRARY_DIR': install_dirs['libdir'],
  'RULES_DIR': shipped_rules_dir,
  'DATA_DIR': data_dir,
}
  relative = run_command(
    python,
    '-c', 'import os, sys; print(os.path.relpath(*sys.argv[1:]))',
    get_option('prefix') / folder,
    get_option('prefix') / get_option('bindir'),
    check: true,
  )
  relative_args += '-DINSTALLED_@0@="@1@"'.format(macro, relative.stdout().strip())
endforeach

command = executable(
  'nvtxauto',
  'attend.c',
  'check.c',
  'cli.c',
  'closing_report.c',
  'data_file.c',
  'install_paths.c',
  'job_setup.c',
  'learn/call_rules.c',
  'learn/kernel_hints.c',
  'learn/learn.c',
  'learn/module_rules.c',
  'learn/pattern.c',
  'learn/sample.c',
  'learn/spelling.c',
  'learn/step_rule.c',
  'learn/watch.c',
  'main.c',
  'nsys.c',
  'nsys_find.c',
  'nsys_options.c',
  'nsys_report.c',
  'nsys_window.c',
  'profile.c',
  'profile_folder.c',
  'programs.c',
  'run.c',
  'supervise.c',
  base_sources,
  export_sources,
  report_sources,
  trace_sources,
  c_args: relative_args,
  dependencies: [format_dep, glibc_dep, sqlite_dep, zlib_dep, cc.find_library('m')],
  install: true,
)

shared_module(
  'nvtxauto_learn',
  'learn/tool.c',
  dependencies: [format_dep, vendor_headers_dep, glibc_dep],
  gnu_symbol_visibility: 'hidden',
  link_args: '-Wl,-z,nodelete',
  install: true,
  install_dir: install_dirs['libdir'] / 'nvtxauto',
)
