project(
  'nvtxauto',
  'c',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2'],
)

if host_machine.system() != 'linux' or host_machine.cpu_family() not in ['x86_64', 'aarch64']
  error('nvtxauto builds for Linux on x86-64 and aarch64')
endif

cc = meson.get_compiler('c')
fs = import('fs')
python = import('python').find_installation(pure: true)
if python.language_version().version_compare('<3.9')
  error('The build needs Python 3.9 or later, and Meson runs on', python.language_version())
endif

add_project_arguments(
  '-D_GNU_SOURCE',
  '-DNVTXAUTO_VERSION="@0@"'.format(meson.project_version()),
  # Exceptions and cancellations unwind through the wrappers.
  '-fasynchronous-unwind-tables',
  '-Wshadow',
  language: 'c',
)

if host_machine.cpu_family() == 'aarch64'
  # So that text which is not ASCII is read as it is on x86-64.
  add_project_arguments('-fsigned-char', language: 'c')
endif

# For what runs in each call of a job. Its files are optimised as one, but can be linked without.
hot_args = ['-fno-plt', '-fdata-sections']
# Small variables then share a page, and are not strewn between the large tables.
hot_link_args = ['-fdata-sections', '-Wl,--sort-section=alignment']
if cc.get_id() == 'gcc' and get_option('optimization') != '0'
  hot_args += ['-flto', '-ffat-lto-objects']
  hot_link_args += ['-flto', '-flto-partition=one']
  add_project_link_arguments('-fno-lto', language: 'c')
endif

project_dep = declare_dependency(include_directories: '.')
glibc_dep = [dependency('threads'), cc.find_library('dl')]

# Linked in, so that what is installed needs glibc alone. NOTICE has their terms.
inih_dep = dependency('inih', static: true, required: false)
sqlite_dep = dependency('sqlite3', static: true, required: false)
zlib_dep = dependency('zlib', static: true, required: false)
lz4_dep = dependency('liblz4', static: true, required: false)
zstd_dep = dependency('libzstd', static: true, required: false)
yajl_dep = cc.find_library('yajl_s', static: true, has_headers: 'yajl/yajl_parse.h', required: false)
demangler_dep = cc.find_library('iberty', static: true, has_headers: 'libiberty/demangle.h', required: false)
missing = []
foreach name, dep : {
  'inih': inih_dep,
  'libiberty': demangler_dep,
  'LZ4': lz4_dep,
  'SQLite': sqlite_dep,
  'yajl': yajl_dep,
  'zlib': zlib_dep,
  'zstd': zstd_dep,
}
  missing += dep.found() ? [] : [name]
endforeach
if missing.length() > 0
  error(
    'The build needs pkg-config, and the headers and static libraries of:', ', '.join(missing),
    '\nOn Debian or Ubuntu: apt install pkg-config libinih-dev libiberty-dev liblz4-dev libsqlite3-dev libyajl-dev libzstd-dev zlib1g-dev',
    '\nA release wheel needs none of them; see docs/install.md.',
  )
endif

# The vendors' headers. Their libraries are never linked into anything that is installed.
vendor_roots = get_option('vendor_roots')
if vendor_roots.length() == 0
  if get_option('wheel') # NVIDIA's wheels, which pyproject.toml asks for
    foreach folder : run_command(python, '-c', 'import nvidia; print(*nvidia.__path__, sep="\\n")', check: false).stdout().split('\n')
      vendor_roots += folder == '' ? [] : [folder / 'cu13', folder / 'cudnn', folder / 'nccl']
    endforeach
  endif
  cuda_home = run_command('printenv', 'CUDA_HOME', check: false).stdout().strip()
  vendor_roots += (cuda_home == '' ? [] : [cuda_home]) + ['/usr/local/cuda', '/usr/local', '/usr']
endif
multiarch = host_machine.cpu_family() + '-linux-gnu'
vendor_include_flags = []
vendor_compile_args = ['-Wno-deprecated-declarations']
foreach header : ['cuda.h', 'crt/host_defines.h', 'cublasLt.h', 'cudnn.h', 'cupti_pmsampling.h', 'nccl.h', 'nvtx3/nvToolsExt.h']
  found = ''
  foreach root : vendor_roots
    foreach folder : [root / 'include', root / 'include' / multiarch, root / 'extras/CUPTI/include']
      if found == '' and fs.exists(folder / header)
        found = folder
      endif
    endforeach
  endforeach
  if found == ''
    error(header, 'is under none of', vendor_roots, '\nRun scripts/setup, or set -Dvendor_roots.')
  elif '-I' + found not in vendor_include_flags
    vendor_include_flags += '-I' + found
    vendor_compile_args += found == '/usr/include' ? [] : ['-isystem' + found]
  endif
endforeach
vendor_headers_dep = declare_dependency(compile_args: vendor_compile_args)

foreach needed : [
  ['cuda.h', 'cuKernelGetName', 'CUDA 13.0'],
  ['cublasLt.h', 'CUBLAS_COMPUTE_64F_EMULATED_FIXEDPOINT', 'cuBLAS 13.1'],
  ['cudnn.h', 'CUDNN_ATTR_OPERATION_SDPA_BWD_QDESC', 'cuDNN 9.19'],
  ['nccl.h', 'ncclAlltoAll', 'NCCL 2.28'],
]
  if not cc.has_header_symbol(needed[0], needed[1], dependencies: vendor_headers_dep)
    error('The build needs the headers of', needed[2], 'or later. scripts/setup fetches them.')
  endif
endforeach

summary('Vendor headers', vendor_include_flags)

# A wheel has the same tree, in its environment. Only its data folder can hold that, so
# pyproject.toml makes datadir the prefix itself.
install_dirs = {}
foreach option, in_wheel : {'libdir': 'lib', 'includedir': 'include', 'datadir': 'share', 'mandir': 'share/man'}
  install_dirs += {option: get_option('wheel') ? get_option('datadir') / in_wheel : get_option(option)}
endforeach

subdir('base')
subdir('format')
subdir('config')
subdir('control')
subdir('ranges')
subdir('interpose')
subdir('recorder')
subdir('tools')
subdir('python')
subdir('man')
subdir('install')
if not get_option('wheel')
  subdir('tests')
endif
