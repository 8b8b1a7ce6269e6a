# The full image has the C compiler with which the engine runs twice as fast.
FROM python:3.11 AS build
RUN python -m venv /opt/flowbrake
COPY . /source
RUN FLOWBRAKE_COMPILE=1 /opt/flowbrake/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
# A new volume mounted at /data takes this folder's owner.
RUN useradd --uid 10001 --no-create-home flowbrake && install -d -o flowbrake -g flowbrake -m 700 /data
COPY --from=build /opt/flowbrake /opt/flowbrake
ENV PATH=/opt/flowbrake/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can verify runAsNonRoot.
USER 10001
WORKDIR /data
ENTRYPOINT ["flowbrake"]
CMD ["--help"]
