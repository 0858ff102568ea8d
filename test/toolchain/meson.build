foreach name : ['calls', 'diagnostics', 'driver', 'examples']
  test(
    name,
    pytest,
    args: files('test_' + name + '.py'),
    env: test_env,
    depends: [virtine_cc_depends, libvirtine_static],
    suite: 'toolchain',
    timeout: 300,
  )
endforeach
