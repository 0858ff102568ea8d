foreach name : ['nginx', 'openvpn', 'clients', 'haproxy', 'sshd']
  test(
    name,
    pytest,
    args: [files('test_@0@.py'.format(name)), '-k', 'not mlock'],
    env: test_env,
    suite: 'apps',
    timeout: 240,
  )
endforeach

# OpenVPN's --mlock raises a hard limit, which even root may not do in many containers.
test(
  'openvpn --mlock',
  find_program(meson.project_source_root() / 'dev'),
  args: ['qemu', pytest.full_path(), '-k', 'mlock', files('test_openvpn.py', '../keys/test_servers.py')],
  env: test_env,
  suite: 'ci',
  timeout: 900,
)
