# One build for `pip install .` and for `cmake --install`. It does not link GNU Radio.
cmake_minimum_required(VERSION 3.18)
project(gr-xrpose LANGUAGES CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(Python_FIND_UNVERSIONED_NAMES FIRST)
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 2.10 CONFIG REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS lib/*.cc)
pybind11_add_module(_kernels NO_EXTRAS ${sources})
target_compile_features(_kernels PRIVATE cxx_std_17)
target_compile_options(_kernels PRIVATE -Wall -fno-math-errno -fwrapv
                       $<$<CXX_COMPILER_ID:GNU>:-fcx-limited-range>)

if(SKBUILD_STATE STREQUAL "editable")
  set_target_properties(_kernels PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${CMAKE_SOURCE_DIR}/python/xrpose")
endif()
# Where GRC itself looks, if the prefix is GNU Radio's.
set(share share/gnuradio)
if(SKBUILD)
  set(share "${SKBUILD_DATA_DIR}/${share}")
endif()
install(DIRECTORY grc/ DESTINATION "${share}/grc/blocks")
install(DIRECTORY examples/ DESTINATION "${share}/examples/xrpose" FILES_MATCHING PATTERN *.grc)
if(SKBUILD)
  install(TARGETS _kernels DESTINATION xrpose)
  return()
endif()

if(CMAKE_INSTALL_PREFIX_INITIALIZED_TO_DEFAULT AND DEFINED ENV{CONDA_PREFIX})
  set(CMAKE_INSTALL_PREFIX "$ENV{CONDA_PREFIX}" CACHE PATH "Install prefix" FORCE)
endif()
# Debian's Python reads dist-packages where others read site-packages.
get_filename_component(packages "${Python_SITELIB}" NAME)
set(GR_PYTHON_DIR "lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/${packages}"
    CACHE STRING "Where Python packages go, relative to the prefix")

install(DIRECTORY python/ DESTINATION "${GR_PYTHON_DIR}"
        PATTERN __pycache__ EXCLUDE PATTERN grc EXCLUDE PATTERN *.so EXCLUDE)
install(TARGETS _kernels DESTINATION "${GR_PYTHON_DIR}/xrpose")
install(DIRECTORY grc DESTINATION "${GR_PYTHON_DIR}/gnuradio/xrpose")

file(CONFIGURE OUTPUT xrpose @ONLY CONTENT [[#!@Python_EXECUTABLE@
from gnuradio.xrpose.apps.cli import main

raise SystemExit(main())
]])
install(PROGRAMS "${CMAKE_BINARY_DIR}/xrpose" TYPE BIN)
