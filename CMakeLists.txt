# Installs the module into GNU Radio's prefix, or the one given. `pip install .` is the other way.
cmake_minimum_required(VERSION 3.18)
project(gr-xrpose LANGUAGES NONE)

find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)

if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND DEFINED ENV{CONDA_PREFIX})
  set(CMAKE_INSTALL_PREFIX "$ENV{CONDA_PREFIX}" CACHE PATH "Install prefix" FORCE)
endif()

# Debian's Python reads dist-packages where others read site-packages.
get_filename_component(packages "${Python3_SITELIB}" NAME)
set(GR_PYTHON_DIR "lib/python${Python3_VERSION_MAJOR}.${Python3_VERSION_MINOR}/${packages}"
    CACHE STRING "Where Python packages go, relative to the prefix")

install(DIRECTORY python/ DESTINATION "${GR_PYTHON_DIR}"
        PATTERN __pycache__ EXCLUDE PATTERN grc EXCLUDE)
install(DIRECTORY grc DESTINATION "${GR_PYTHON_DIR}/gnuradio/xrpose")
install(DIRECTORY grc/ DESTINATION share/gnuradio/grc/blocks)
install(DIRECTORY examples/ DESTINATION share/gnuradio/examples/xrpose FILES_MATCHING PATTERN *.grc)

file(CONFIGURE OUTPUT xrpose @ONLY CONTENT [[#!@Python3_EXECUTABLE@
from gnuradio.xrpose.apps.cli import main

raise SystemExit(main())
]])
install(PROGRAMS "${CMAKE_BINARY_DIR}/xrpose" TYPE BIN)
