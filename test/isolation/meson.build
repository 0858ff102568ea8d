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
