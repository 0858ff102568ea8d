host_libcrypto = dependency('libcrypto', version: '>=3.0')

provider_sources = files(
  'aes/algorithms.c',
  'aes/ccm.c',
  'aes/context.c',
  'aes/data.c',
  'aes/families.c',
  'aes/query.c',
  'aes/script.c',
  'aes/setup.c',
  'aes/skey.c',
  'errors.c',
  'keys/cipher.c',
  'keys/decoder.c',
  'keys/key.c',
  'keys/load.c',
  'keys/manager.c',
  'keys/operation.c',
  'keys/reference.c',
  'keys/signature.c',
  'libcrypto.c',
  'provider.c',
  'random.c',
  'settings.c',
)

provider_dep = declare_dependency(
  compile_args: [
    '-DPROVIDER_VERSION="@0@"'.format(meson.project_version()),
    '-DGUEST_OPENSSL_VERSION="@0@"'.format(guest_openssl_version),
  ],
  include_directories: include_directories('..'),
  # Only libcrypto's headers: see libcrypto.h.
  dependencies: [libvirtine_dep, host_libcrypto.partial_dependency(compile_args: true, includes: true)],
)

provider_stubs = [aes_stubs, keys_stubs]

provider_module = shared_library(
  'virtine',
  provider_sources,
  provider_stubs,
  name_prefix: '',
  dependencies: provider_dep,
  gnu_symbol_visibility: 'hidden',
  link_args: [
    '-Wl,--version-script=' + meson.current_source_dir() / 'exports.map',
    '-Wl,--gc-sections,-z,relro,-z,now',
  ],
  link_depends: 'exports.map',
  install: true,
  install_dir: host_libcrypto.get_variable('modulesdir'),
)
