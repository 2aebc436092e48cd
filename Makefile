# A command on the PATH may be a version manager's shim that cannot run, so each one is tried before it is used.
# Without a working uv, it is installed under .tools. uv then finds or downloads the Python in .python-version.
UV := $(shell uv --version >/dev/null 2>&1 && command -v uv || echo .tools/bin/uv)
RUN := $(UV) run --frozen

.PHONY: setup serve test test-slow lint openapi calibrate benchmark benchmark-analyses benchmark-uploads benchmark-monitoring benchmark-load \
	benchmark-space benchmark-interfaces benchmark-scaling benchmark-models benchmark-gpu

setup: $(UV)
	$(UV) sync --frozen

serve: $(UV)
	$(RUN) --no-dev occupancy serve $(ARGS)

test: $(UV)
	$(RUN) pytest --numprocesses 2 --dist loadfile $(ARGS)

test-slow: $(UV)
	$(RUN) pytest --numprocesses 2 -m slow $(ARGS)

lint: $(UV)
	$(UV) lock --check
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) mypy
	$(RUN) lint-imports

openapi: $(UV)
	$(RUN) python -m tests.support.openapi

benchmark: $(UV)
	$(RUN) python -m benchmarks.fits $(ARGS)

benchmark-scaling: $(UV)
	$(RUN) python -m benchmarks.scaling $(ARGS)

benchmark-models: $(UV)
	$(RUN) python -m benchmarks.models $(ARGS)

benchmark-gpu: $(UV)
	$(RUN) $(if $(shell command -v nvidia-smi),--extra cuda) python -m benchmarks.gpu $(ARGS)

benchmark-analyses: $(UV)
	$(RUN) python -m benchmarks.analyses $(ARGS)

benchmark-uploads: $(UV)
	$(RUN) python -m benchmarks.uploads $(ARGS)

benchmark-monitoring: $(UV)
	$(RUN) python -m benchmarks.monitoring $(ARGS)

benchmark-load: $(UV)
	$(RUN) python -m benchmarks.load $(ARGS)

benchmark-space: $(UV)
	$(RUN) python -m benchmarks.spatial $(ARGS)

benchmark-interfaces: $(UV)
	$(RUN) python -m benchmarks.interfaces $(ARGS)

calibrate: $(UV)
	$(RUN) python -m benchmarks.calibration $(ARGS)

# Runs in the root directory, where a pyenv shim does not require the version in .python-version.
.tools/bin/uv:
	cd / && { python3 -m venv --clear "$(CURDIR)/.tools" && "$(CURDIR)/.tools/bin/python" -m pip install --quiet uv \
		|| python3 -m pip install --quiet --upgrade --target "$(CURDIR)/.tools" uv; }
