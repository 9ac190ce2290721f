# vLLM's image, serving under vramtrace. From the root of the checkout:
#
#   make wheel
#   docker build -t vllm-traced -f examples/docker/Dockerfile build/dist
#   docker run --gpus all --ipc host -p 127.0.0.1:8000:8000 -v "$PWD/vramtrace-runs:/traces" vllm-traced MODEL
#   vramtrace report vramtrace-runs
ARG BASE=vllm/vllm-openai:v0.10.2
FROM ${BASE}
COPY vramtrace-*.whl /tmp/wheels/
RUN python3 -m pip install --no-cache-dir --no-index --find-links /tmp/wheels vramtrace
# The container's user is not the one who reads the traces on the host.
ENV VRAMTRACE_DIR=/traces VRAMTRACE_MODE=644
ENTRYPOINT ["vramtrace", "run", "--", "vllm", "serve"]
