FROM node:22-bookworm-slim AS node

FROM python:3.13-slim-bookworm AS build
COPY --from=node /usr/local/bin /usr/local/bin
COPY --from=node /usr/local/lib/node_modules /usr/local/lib/node_modules
COPY . /source
ARG EXTRAS=cluster,otel,openai,anthropic,google
RUN python -m venv /opt/depute \
    && /opt/depute/bin/pip install --no-cache-dir --constraint /source/constraints.txt "/source[${EXTRAS}]"

FROM python:3.13-slim-bookworm
COPY --from=build /opt/depute /opt/depute
ENV PATH=/opt/depute/bin:$PATH
RUN useradd --create-home depute && install -d -o depute /workspace /workspace/.depute
USER depute
WORKDIR /workspace
EXPOSE 8700
ENTRYPOINT ["depute"]
CMD ["serve", "--host", "0.0.0.0"]
