project(
  'openssl-virtine',
  'c',
  'cpp',
  version: '0.1.0',
  license: 'Apache-2.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c17', 'cpp_std=c++17', 'warning_level=2', 'buildtype=debugoptimized'],
)

add_project_arguments('-D_GNU_SOURCE', language: 'c')
public_include = include_directories('include')

subdir('host-runtime')
subdir('guest-runtime')
subdir('virtine-pass')
subdir('guest-crypto')
subdir('provider')
subdir('conf')
subdir('cli')
subdir('examples')
subdir('test')
subdir('bench')
