every_hook = custom_target(
  'every_hook',
  output: ['calls.c', 'echoes.c', 'previous.map', 'current.map'],
  command: [python, '-B', files('generate.py', '../../interpose/hooks.txt'), '@OUTPUT@', vendor_include_flags],
  env: {'PYTHONPATH': meson.project_source_root() / 'interpose'},
  depend_files: hook_generator_inputs,
  build_by_default: false,
)

# Unoptimised, since they are long. Each is linked twice, for the two majors' symbol versions.
every_hook_parts = []
foreach part : [['calls', every_hook[0]], ['echoes', [every_hook[1], 'echo.c']]]
  every_hook_parts += static_library(
    part[0],
    part[1],
    c_args: ['-Wno-unused-parameter', '-g0'],
    override_options: ['optimization=0'],
    dependencies: program_deps,
    build_by_default: false,
  )
endforeach

foreach major, versions : {'previous': every_hook[2], 'current': every_hook[3]}
  echo = shared_library(
    'echo-' + major,
    link_whole: every_hook_parts[1],
    link_args: ['-Wl,-Bsymbolic', '-Wl,--version-script=' + versions.full_path()],
    link_depends: versions,
    build_by_default: false,
  )
  test_programs += executable(
    'every_hook-' + major,
    'job.c',
    c_args: '-DECHO_LIBRARY="libecho-@0@.so"'.format(major),
    link_with: [every_hook_parts[0], echo],
    dependencies: program_deps,
    pie: true,
    build_by_default: false,
  )
endforeach

test_programs += shared_module('faulty', 'faulty.c', dependencies: program_deps, build_by_default: false)
