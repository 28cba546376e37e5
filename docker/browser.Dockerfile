# The sandbox image for jobs with a browser check. Pullwright builds it on first use, on top of the default image.
# To give an image of your own a browser: docker build --build-arg BASE_IMAGE=<a Debian image> - < browser.Dockerfile
ARG BASE_IMAGE
FROM ${BASE_IMAGE}

RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      chromium-headless-shell fonts-liberation fonts-noto-color-emoji \
 && rm -rf /var/lib/apt/lists/*
