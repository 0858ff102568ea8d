virtinectl = executable(
  'virtinectl',
  'aes.c',
  'cli.c',
  'config.c',
  'doctor.c',
  'machine.c',
  'main.c',
  'overlay.c',
  'paths.c',
  'process.c',
  'protect.c',
  'report.c',
  'run.c',
  'status.c',
  'store.c',
  '../provider/keys/reference.c',
  c_args: [
    '-fstack-protector-strong',
    '-DVIRTINE_VERSION="@0@"'.format(meson.project_version()),
    '-DINSTALLED_CONFIG="@0@"'.format(installed_config),
  ],
  include_directories: [public_include, include_directories('..')],
  dependencies: host_libcrypto,
  link_args: '-Wl,-z,relro,-z,now',
  install: true,
)

install_man('virtinectl.1')
