openssl_source = get_option('openssl_source')
if openssl_source == ''
  error('Set -Dopenssl_source to an unpacked source of OpenSSL 3.5, or build with ./dev build')
endif

guest_openssl_dir = meson.current_build_dir() / 'openssl-3.5'
guest_libcrypto = custom_target(
  'guest-libcrypto',
  output: 'libcrypto.a',
  command: [
    files('openssl/build-libcrypto'),
    openssl_source,
    guest_sysroot_dir,
    guest_openssl_dir,
    '@OUTPUT@',
    clang,
    llvm_ar,
  ],
  depends: guest_sysroot,
  depend_files: files('openssl/include/dirent.h', 'openssl/virtine.conf'),
)

guest_openssl_version = run_command(
  'sh',
  '-c',
  '. "$0" && echo "$MAJOR.$MINOR.$PATCH"',
  openssl_source / 'VERSION.dat',
  check: true,
).stdout().strip()

# The guests use OpenSSL's private headers, as its own providers do.
guest_crypto_flags = ['-std=c17', '-D_GNU_SOURCE', '-O2', '-Wall', '-Wextra', '-Werror']
guest_crypto_flags += ['-DOPENSSL_SUPPRESS_DEPRECATED', '-DOPENSSL_CPUID_OBJ', '-DAES_ASM', '-DGHASH_ASM']
foreach folder : [
  guest_openssl_dir / 'include',
  guest_openssl_dir / 'providers/common/include',
  openssl_source,
  openssl_source / 'include',
  openssl_source / 'providers/common/include',
  openssl_source / 'providers/fips/include',
  openssl_source / 'providers/implementations/ciphers',
  openssl_source / 'providers/implementations/include',
]
  guest_crypto_flags += ['-isystem', folder]
endforeach

guest_crypto_objects = {}
foreach source : [
  'arena.c',
  'errors.c',
  'fetch.c',
  'random.c',
  'seal.c',
  'aes/context.c',
  'aes/data.c',
  'aes/library.c',
  'aes/script.c',
  'aes/sealer.c',
  'keys/entries.c',
  'keys/file.c',
  'keys/heap.c',
  'keys/library.c',
  'keys/types.c',
  'keys/unreachable.c',
]
  object = source.underscorify() + '.o'
  guest_crypto_objects += {
    source: custom_target(
      input: source,
      output: object,
      depfile: object + '.d',
      depends: [virtine_cc_depends, guest_libcrypto],
      command: [
        [virtine_cc, '--guest', guest_crypto_flags],
        ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
      ],
    ),
  }
endforeach

guest_stubs = {}
foreach image, own : {'aes': ['arena.c'], 'keys': []}
  sources = own + ['errors.c', 'fetch.c', 'random.c', 'seal.c']
  objects = []
  foreach source, object : guest_crypto_objects
    if source in sources or source.startswith(image + '/')
      objects += object
    endif
  endforeach

  # Our objects come first, and so replace the parts of libcrypto that they define.
  guest_stubs += {
    image: custom_target(
      image + '-image',
      input: [objects, guest_libcrypto],
      output: image + '-stubs.o',
      depends: virtine_cc_depends,
      command: [
        [virtine_cc, '--stubs=@0@_image'.format(image), '-O2', '-Wl,--allow-multiple-definition'],
        ['@INPUT@', '-o', '@OUTPUT@'],
      ],
    ),
  }
endforeach
aes_stubs = guest_stubs['aes']
keys_stubs = guest_stubs['keys']
