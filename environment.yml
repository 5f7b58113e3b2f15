# conda env create -f environment.yml && conda activate xrpose && pip install .
name: xrpose
channels:
  - conda-forge
dependencies:
  - python=3.11
  - gnuradio=3.10
  - pip
