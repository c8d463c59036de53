project(
  'fastclf', 'c', 'cython',
  version: '0.1.0',
  license: 'BSD-3-Clause',
  meson_version: '>=1.4',
  default_options: ['c_std=gnu11', 'buildtype=release'],
)

py = import('python').find_installation(pure: false)
# Without OpenMP the library still builds, and runs on one thread.
openmp = dependency('openmp', language: 'c', required: false)

subdir('src/fastclf')
