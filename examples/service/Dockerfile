# UNTRIED: this image has never been built or run.
#
# From the root of the checkout:
#
#   docker build -f examples/service/Dockerfile -t starwheel .
#   docker run -d --name starwheel --restart unless-stopped --init --stop-timeout 30 \
#       --read-only --tmpfs /tmp --cap-drop ALL -p 127.0.0.1:8418:8418 \
#       -v starwheel-state:/var/lib/starwheel -v starwheel-cache:/var/cache/starwheel \
#       -v /etc/starwheel:/etc/starwheel:ro \
#       starwheel --config /etc/starwheel/config.toml --public-url https://starwheel.example.com
#   docker exec starwheel starwheel token link
#
# A container listens beyond its loopback, which Starwheel refuses without TLS. Give --public-url, the https
# address of your proxy, or --tls-cert and --tls-key (and then change the health check to https).
#
# A key file that its group or others can read is refused, and Docker's own secrets are readable by all. So
# `chown 10001` and `chmod 400` each one, and name it in config.toml by its path in the container.

FROM python:3.12-slim-bookworm

# They build the dashboard, at the first start. Without them all else works.
RUN apt-get update \
    && apt-get install -y --no-install-recommends nodejs npm \
    && rm -rf /var/lib/apt/lists/*

RUN --mount=type=bind,target=/src \
    pip install --no-cache-dir --require-hashes -r /src/locks/run.txt \
    && pip install --no-cache-dir --no-deps /src

RUN useradd --uid 10001 --no-create-home --home-dir /var/cache/starwheel starwheel \
    && install -d -o starwheel -m 700 /var/lib/starwheel /var/cache/starwheel

ENV STARWHEEL_DATA=/var/lib/starwheel STARWHEEL_CACHE=/var/cache/starwheel PYTHONUNBUFFERED=1
USER 10001
VOLUME ["/var/lib/starwheel", "/var/cache/starwheel"]
EXPOSE 8418

# Unhealthy means that a job cannot run, which a restart does not mend.
HEALTHCHECK CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8418/healthz')"]

ENTRYPOINT ["starwheel", "run", "--no-sandbox", "--listen", "0.0.0.0", "--log", "json"]
