# From the top of a checkout: docker build --file deploy/Dockerfile --tag matinee .

# The full image has the C compiler that LightFM needs.
FROM python:3.14 AS build
ENV LIGHTFM_NO_CFLAGS=1
WORKDIR /source
COPY requirements.txt .
RUN python -m venv /opt/matinee && /opt/matinee/bin/pip install --requirement requirements.txt
COPY . .
RUN /opt/matinee/bin/pip install --no-deps .

FROM python:3.14-slim
RUN apt-get update && apt-get install --yes --no-install-recommends libgomp1 \
    && rm -r /var/lib/apt/lists/*
RUN useradd --system --create-home --home-dir /var/lib/matinee --shell /usr/sbin/nologin matinee \
    && chmod 700 /var/lib/matinee
COPY --from=build /opt/matinee /opt/matinee
ENV PATH=/opt/matinee/bin:$PATH MATINEE_HOME=/var/lib/matinee
USER matinee
VOLUME /var/lib/matinee
EXPOSE 8000
HEALTHCHECK --start-period=2m CMD ["python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["matinee"]
CMD ["--host", "0.0.0.0"]
