FROM python:3.14-slim AS source
RUN pip install --no-cache-dir uv==0.14.1
ENV UV_PROJECT_ENVIRONMENT=/opt/occupancy UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock README.md ./
COPY occupancy_client occupancy_client
COPY occupancy_models occupancy_models
COPY services services
COPY migrations migrations

FROM source AS api-packages
RUN uv sync --frozen --no-dev --no-editable --no-install-package jax --no-install-package jaxlib --no-install-package numpyro

FROM source AS worker-packages
RUN uv sync --frozen --no-dev --no-editable

FROM source AS gpu-packages
RUN uv sync --frozen --no-dev --no-editable --extra cuda

FROM python:3.14-slim AS runtime
# A new named volume takes the owner and mode of the directory that it is mounted on.
RUN useradd --uid 10001 --create-home occupancy && install -d -o occupancy -m 700 /var/cache/occupancy
ENV PATH=/opt/occupancy/bin:$PATH PYTHONUNBUFFERED=1 OCCUPANCY_CACHE_DIR=/var/cache/occupancy
USER occupancy
WORKDIR /home/occupancy

FROM runtime AS worker
COPY --from=worker-packages /opt/occupancy /opt/occupancy
CMD ["occupancy", "worker"]

FROM runtime AS gpu
COPY --from=gpu-packages /opt/occupancy /opt/occupancy
CMD ["occupancy", "worker"]

FROM runtime AS api
COPY --from=api-packages /opt/occupancy /opt/occupancy
EXPOSE 8000
CMD ["occupancy", "serve", "--host", "0.0.0.0"]
