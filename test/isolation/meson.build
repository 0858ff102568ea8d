fs = import('fs')

# libvirtine and the provider again, under sanitizers, around the same guest images.
sanitizers = {
  'asan': ['-fsanitize=address,undefined,fuzzer-no-link', '-fno-sanitize-recover=all'],
  'tsan': ['-fsanitize=thread'],
}

# The fuzzers link libcrypto, and so must leave out the part that finds it.
binding_source = []
bound_sources = []
foreach source : provider_sources
  if fs.name(source) == 'libcrypto.c'
    binding_source += source
  else
    bound_sources += source
  endif
endforeach

sanitized = {}
foreach name, flags : sanitizers
  flags_dep = declare_dependency(compile_args: flags, link_args: flags)
  headers_dep = provider_dep.partial_dependency(compile_args: true, includes: true)
  runtime_library = static_library(
    'virtine-' + name,
    libvirtine_sources,
    dependencies: [flags_dep, headers_dep],
    pic: true,
    build_by_default: false,
  )
  provider_library = static_library(
    'provider-' + name,
    bound_sources,
    dependencies: [flags_dep, headers_dep],
    gnu_symbol_visibility: 'hidden',
    pic: true,
    build_by_default: false,
  )
  runtime_dep = declare_dependency(link_with: runtime_library, dependencies: [flags_dep, headers_dep])
  sanitized += {
    name: {
      'runtime': runtime_dep,
      'provider': declare_dependency(link_with: provider_library, dependencies: runtime_dep),
      'module': shared_module(
        'virtine-' + name,
        binding_source,
        provider_stubs,
        name_prefix: '',
        link_whole: provider_library,
        dependencies: runtime_dep,
        link_args: '-Wl,--version-script=' + meson.project_source_root() / 'provider/exports.map',
        build_by_default: false,
      ),
    },
  }
endforeach

subdir('fuzz')

guests = {}
foreach name : ['faulty', 'marks']
  guests += {
    name: custom_target(
      input: name + '.c',
      output: name + '-stubs.o',
      depend_files: name + '.h',
      depends: virtine_cc_depends,
      command: [virtine_cc, '--stubs=test_image', '-O2', '@INPUT@', '-o', '@OUTPUT@'],
    ),
  }
endforeach

# Chunks in the C library's caches would count as in use, and hide a small leak.
exact_heap_env = test_env
exact_heap_env.set('GLIBC_TUNABLES', 'glibc.malloc.tcache_count=0')

sanitized_env = exact_heap_env
sanitized_env.set('VIRTINE_SLOWDOWN', '5')

builds = sanitized + {'plain': {'runtime': libvirtine_dep, 'module': provider_module}}
app = ['app.c', 'crowd.c']
on_each_kvm = ['isolation', 'kernel']

# name: [more sources, the suites of the plain build, the sanitizers that it runs under in CI]
programs = {
  'daemons': [app, 'isolation', []],
  'failures': [app, 'isolation', []],
  'faults': [guests['faulty'], on_each_kvm, ['asan', 'tsan']],
  'forks': [app, on_each_kvm, ['asan']],
  'load': [app, 'isolation', ['asan', 'tsan']],
  'nonces': [app, 'isolation', ['asan']],
  'restore': [guests['marks'], on_each_kvm, ['asan']],
  'secrecy': [app + 'victim.c', on_each_kvm, []],
  'soak': [app, 'isolation', ['asan']],
}

foreach name, program : programs
  foreach variant : ['plain'] + program[2]
    full_name = variant == 'plain' ? name : name + '-' + variant
    binary = executable(
      'test_' + full_name,
      ['test_@0@.c'.format(name), 'harness.c', program[0]],
      include_directories: '../..',
      dependencies: [builds[variant]['runtime'], cmocka_dep, host_libcrypto, scan_dep],
      export_dynamic: name == 'failures',
      build_by_default: false,
    )
    test(
      'isolation-' + full_name,
      binary,
      args: builds[variant]['module'],
      env: variant == 'plain' ? exact_heap_env : sanitized_env,
      suite: variant == 'plain' ? program[1] : 'ci',
      is_parallel: name != 'secrecy', # it must catch a guest that has a core to poll on
      timeout: 600,
    )
    if full_name == 'soak'
      test('long-soak', binary, args: [provider_module, '600'], env: exact_heap_env, suite: 'soak', timeout: 900)
    endif
  endforeach
endforeach

test(
  'isolation-images',
  pytest,
  args: files('test_images.py'),
  depends: provider_module,
  env: test_env,
  suite: ['isolation', 'no-kvm'],
  timeout: 300,
)
