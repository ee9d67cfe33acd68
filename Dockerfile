FROM python:3.13-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY apps apps
COPY config config
# Only the dependencies stay in the environment: the site runs from its source, below.
RUN python -m venv /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --constraint requirements.lock ".[site]" \
    && /opt/venv/bin/pip uninstall --yes leveling

FROM python:3.13-slim
ENV PATH=/opt/venv/bin:$PATH PYTHONPATH=/app:/app/apps PYTHONUNBUFFERED=1
WORKDIR /app
COPY --from=build /opt/venv /opt/venv
COPY manage.py ./
COPY apps apps
COPY config config
RUN useradd --system --uid 10001 leveling && python -m compileall -q apps config
USER 10001
EXPOSE 8000
CMD ["python", "-m", "config.serve", "--host=0.0.0.0", "--port=8000"]
