# The image of Dataflow's workers. Without GPU=1 it is also the Flex Template's launcher.
#   docker build --platform linux/amd64 -f deploy/Dockerfile --build-arg GPU=1 -t IMAGE .
FROM python:3.14-slim
ARG GPU=0

# The tag must be the version of apache-beam in requirements-dev.txt.
COPY --from=apache/beam_python3.14_sdk:2.79.0 /opt/apache/beam /opt/apache/beam
COPY --from=gcr.io/dataflow-templates-base/python314-template-launcher-base:latest \
    /opt/google/dataflow/python_template_launcher /opt/google/dataflow/python_template_launcher

# rasterio's wheel needs expat.
RUN apt-get update && apt-get install -y --no-install-recommends libexpat1 \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /app
COPY pyproject.toml setup.py README.md LICENSE requirements-dev.txt source/
COPY planespotter source/planespotter
# Only what a job needs. TensorFlow runs GPUs, and model folders that have no LiteRT form.
RUN pip install --no-cache-dir -c source/requirements-dev.txt \
        -r source/planespotter/pipeline/worker-requirements.txt s3fs adlfs onnxruntime \
        $([ "$GPU" = 1 ] && echo "tensorflow[and-cuda]" || echo tensorflow) \
    && pip install --no-cache-dir --no-deps ./source \
    && rm -rf source
COPY deploy/template.py .

# Dataflow mounts the GPU's driver at /usr/local/nvidia.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64 \
    RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1 \
    FLEX_TEMPLATE_PYTHON_PY_FILE=/app/template.py
ENTRYPOINT ["/opt/apache/beam/boot"]
