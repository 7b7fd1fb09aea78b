# From the top of the checkout: docker build --file deploy/Dockerfile --tag fumehood .

# Any image with a shell, and Python 3.11 or later with its venv module.
ARG BASE=python:3.13-slim-bookworm@sha256:01f42367a0a94ad4bc17111776fd66e3500c1d87c15bbd6055b7371d39c124fb
FROM $BASE

# The base may ship no bytecode, and a read-only root could never cache any.
RUN python3 -m compileall -q "$(python3 -c 'import os; print(os.path.dirname(os.__file__))')" \
 && echo 'fumehood:x:10001:10001::/nonexistent:/bin/false' >> /etc/passwd \
 && echo 'fumehood:x:10001:' >> /etc/group \
 && install -d -m 700 -o 10001 -g 10001 /data
COPY . /usr/src/fumehood
RUN PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1 /usr/src/fumehood/deploy/install.sh /opt/fumehood

# With no config directory, no master key is made: it would be lost with the container.
ENV PATH=/opt/fumehood/bin:$PATH FUMEHOOD_DATA_DIR=/data XDG_CONFIG_HOME=/dev/null
USER 10001:10001
VOLUME /data
EXPOSE 8338
ENTRYPOINT ["fumehood"]
CMD ["serve", "--listen", "0.0.0.0:8338"]
