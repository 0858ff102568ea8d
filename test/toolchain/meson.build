foreach name : ['calls', 'diagnostics', 'driver', 'examples']
  test(
    name,
    pytest,
    args: files('test_' + name + '.py'),
    env: test_env,
    depends: [virtine_cc_depends, libvirtine_static],
    suite: name == 'diagnostics' ? ['toolchain', 'no-kvm'] : 'toolchain',
    timeout: 300,
  )
endforeach
