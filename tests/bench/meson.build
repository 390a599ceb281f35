bench_deps = [vendor_headers_dep, glibc_dep]

idle_vendors = shared_library(
  'idle_vendors',
  'idle_vendors.c',
  c_args: '-Wno-unused-parameter',
  link_args: ['-Wl,-Bsymbolic', '-Wl,--version-script=' + meson.current_source_dir() / 'idle_vendors.map'],
  link_depends: 'idle_vendors.map',
  dependencies: bench_deps,
  build_by_default: false,
)

test_programs += shared_module('idle_tool', 'idle_tool.c', c_args: '-Wno-cast-function-type', dependencies: bench_deps, build_by_default: false)
foreach name : ['calls', 'steady']
  test_programs += executable(
    name,
    [name + '.c', 'model.c', 'layers.c'],
    link_with: idle_vendors,
    dependencies: bench_deps,
    export_dynamic: true,
    build_by_default: false,
  )
endforeach
