FROM python:3.11-slim AS build
COPY . /source
RUN python -m venv /opt/pm && /opt/pm/bin/pip install --no-cache-dir /source

FROM python:3.11-slim
COPY --from=build /opt/pm /opt/pm
RUN useradd --uid 10001 pm && install -d -o pm -m 700 /data
ENV PATH=/opt/pm/bin:$PATH PM_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["pm", "up", "--host", "0.0.0.0"]
