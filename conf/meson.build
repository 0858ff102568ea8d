installed_config = get_option('prefix') / get_option('sysconfdir') / 'ssl/openssl-virtine.cnf'
own_data_dir = get_option('datadir') / meson.project_name()

# virtinectl finds this copy when it runs from the build tree.
shipped_config = import('fs').copyfile(
  'openssl-virtine.cnf',
  install: true,
  install_dir: own_data_dir,
)
meson.add_install_script('install-config', shipped_config, installed_config)

foreach service : ['nginx', 'openvpn']
  configure_file(
    input: 'systemd' / service + '.conf.in',
    output: service + '.conf',
    configuration: {
      'CONFIG': installed_config,
      'VIRTINECTL': get_option('prefix') / get_option('bindir') / 'virtinectl',
    },
    install_dir: own_data_dir / 'systemd',
  )
endforeach

install_man('openssl-virtine.cnf.5')

# Binaries that hold newlib must come with its licences.
install_data(
  meson.project_source_root() / 'NOTICE',
  get_option('newlib_source') / 'COPYING.NEWLIB',
  install_dir: get_option('datadir') / 'doc' / meson.project_name(),
)
