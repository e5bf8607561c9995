ARG BASE=python:3.11-slim-bookworm

FROM ${BASE} AS build
WORKDIR /src
COPY . .
RUN python3 -m venv /opt/tailspend \
    && /opt/tailspend/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM ${BASE}
COPY --from=build /opt/tailspend /opt/tailspend
RUN useradd --uid 10001 --home-dir /data --no-create-home tailspend \
    && install --directory --owner tailspend --group tailspend --mode 700 /data /data/inbox
ENV PATH=/opt/tailspend/bin:$PATH TAILSPEND_HOME=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8787
# The first load comes before the first answer, so a large folder needs the start period.
HEALTHCHECK --interval=30s --timeout=10s --start-period=5m \
    CMD ["python3", "-c", "import httpx; httpx.get('http://127.0.0.1:8787/healthz', trust_env=False).raise_for_status()"]
ENTRYPOINT ["tailspend"]
CMD ["serve", "--host", "0.0.0.0"]
