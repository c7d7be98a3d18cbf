# A student's image for Zero to JupyterHub. Build it in a folder that holds devicelab's wheel for Linux.
FROM quay.io/jupyter/base-notebook:python-3.13

# For pods with no card: --build-arg EXTRAS=onnx
ARG EXTRAS=cuda,onnx
COPY devicelab-*.whl /tmp/wheel/
RUN pip install --no-cache-dir "$(echo /tmp/wheel/*.whl)[${EXTRAS}]"

# Where some clusters mount NVIDIA's driver.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64
