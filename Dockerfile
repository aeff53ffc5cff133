# The translation server. docs/guides/install.md shows how to run it.
FROM debian:12-slim AS build
WORKDIR /source
COPY Makefile ./
COPY scripts/install-packages scripts/
RUN scripts/install-packages make dpkg-dev && make dependencies
COPY . .
# pip stays outside the environment that is copied.
RUN python3 -m venv --without-pip /opt/weft && python3 -m venv /opt/pip \
 && /opt/pip/bin/pip install --no-cache-dir "pip>=24" \
 && /opt/pip/bin/pip --python /opt/weft install --no-cache-dir --config-settings cmake.define.WEFT_MPI=OFF .
# The image gets only the Debian packages that weft's binaries link to.
RUN package=$(echo /opt/weft/lib/*/site-packages/weft) && mkdir debian && touch debian/control \
 && dpkg-shlibdeps -O --ignore-missing-info -l"$package/lib" "$package/bin/weft" "$package"/lib/libweft.so.* > depends \
 && sed 's/^shlibs:Depends=//' depends > /opt/weft/depends

FROM debian:12-slim
COPY --from=build /opt/weft/depends /opt/weft/
RUN apt-get update \
 && apt-get satisfy --yes --no-install-recommends "python3, ca-certificates, $(cat /opt/weft/depends)" \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --no-log-init weft \
 && install --directory --owner weft /cache
COPY --from=build /opt/weft /opt/weft
ENV PATH=/opt/weft/bin:$PATH HF_HOME=/cache HF_HUB_DISABLE_TELEMETRY=1
USER 10001
# Models that are fetched by name stay in /cache. A relative path starts from /models.
VOLUME /cache
WORKDIR /models
EXPOSE 5000
HEALTHCHECK --start-period=10m CMD ["python3", "-c", "import http.client, sys; \
server = http.client.HTTPConnection('127.0.0.1', 5000); server.request('GET', '/health'); \
sys.exit(server.getresponse().status != 200)"]
# A container is reached from outside its own network, so the server refuses to start without an API key.
ENTRYPOINT ["weft", "serve", "--host", "0.0.0.0"]
CMD ["--help"]
