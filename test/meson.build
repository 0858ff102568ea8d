if not get_option('tests')
  subdir_done()
endif

cmocka_dep = dependency('cmocka')
pytest = find_program('pytest-3', 'pytest')

test_env = environment()
test_env.set('VIRTINE_BUILD', meson.project_build_root())
test_env.set('VIRTINE_SOURCE', meson.project_source_root())
test_env.set('OPENSSL_CONF', '/dev/null')
test_env.set('PYTHONDONTWRITEBYTECODE', '1')
test_env.set('PYTEST_DISABLE_PLUGIN_AUTOLOAD', '1')

# These suites run only when they are named. docs/development.md says what each suite is for.
add_test_setup('usual', exclude_suites: ['ci', 'fuzz', 'soak'], is_default: true)

subdir('support')
subdir('runtime')
subdir('cli')
subdir('apps')
subdir('isolation')
subdir('keys')
subdir('toolchain')
subdir('package')
subdir('conformance')
