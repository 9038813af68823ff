# Builds for the architecture of the machine, or for that of --platform: x86-64 or arm64.
# docs/containers.md says how to use each stage.

ARG BASE=docker.io/library/debian:bookworm-slim
ARG MICROMAMBA=docker.io/mambaorg/micromamba:2

FROM ${MICROMAMBA} AS micromamba

# What `make` needs. It downloads the compiler and the libraries itself.
FROM ${BASE} AS tools
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates git make \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --create-home --uid 1000 --shell /bin/bash developer
COPY --from=micromamba /bin/micromamba /usr/local/bin/micromamba

# The dev container. It has what `make test` could install only as root.
FROM tools AS develop
RUN apt-get update \
  && apt-get install --yes --no-install-recommends chromium fonts-dejavu-core pgbouncer procps \
  && rm -rf /var/lib/apt/lists/*
USER developer
WORKDIR /home/developer
CMD ["bash"]

FROM tools AS build
COPY --chown=developer:developer . /home/developer/runsdk
USER developer
WORKDIR /home/developer/runsdk
RUN make dist \
  && mkdir ../packages ../unpacked \
  && cp dist/*.whl dist/*.tgz dist/*.tar.gz ../packages \
  && tar --extract --file dist/*.tar.gz --strip-components 1 --directory ../unpacked

# The wheels, the npm tarball and the C++ archive, for another image to install.
FROM scratch AS packages
COPY --from=build /home/developer/packages /

# The command line. Its files belong to root, so its user cannot change them.
FROM ${BASE} AS runsdk
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates \
  && rm -rf /var/lib/apt/lists/* \
  && useradd --uid 10001 --user-group --no-create-home --home-dir /data runsdk \
  && install --directory --owner runsdk --group runsdk --mode 700 /data
COPY --from=build --chown=0:0 /home/developer/unpacked /opt/runsdk
ENV PATH=/opt/runsdk/bin:$PATH RUNSDK_STORE=/data/runs.db
# Kubernetes can tell that a user is not root only by its number.
USER 10001:10001
VOLUME /data
EXPOSE 8787
ENTRYPOINT ["runsdk"]
CMD ["serve", "--listen", "0.0.0.0"]
