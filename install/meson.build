# What is installed as it is. The rest is installed where it is built.
install_data('../include/nvtxauto.h', install_dir: install_dirs['includedir'])
install_data('../LICENSE', '../NOTICE', install_dir: install_dirs['datadir'] / 'doc/nvtxauto')
install_data('completion/nvtxauto', install_dir: install_dirs['datadir'] / 'bash-completion/completions')

meson.add_install_script('tell-loader', get_option('prefix') / install_dirs['libdir'], skip_if_destdir: true)
