# The gateway behind Caddy. docs/deployment.md has the steps.
name: fumehood

services:
  gateway:
    image: fumehood
    pull_policy: never # built here; a registry's image of that name is a stranger's
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      FUMEHOOD_MASTER_KEY_FILE: /run/secrets/master_key
      FUMEHOOD_SERVER__PUBLIC_URL: https://${GATEWAY_HOST:-localhost}
      FUMEHOOD_SERVER__TRUSTED_PROXIES: ${GATEWAY_SUBNET:-172.30.83}.2
    secrets: [master_key]
    volumes:
      - data:/data
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
    group_add: ["${DOCKER_GID:?set it to the group of Docker's socket}"]
    networks:
      default:
        ipv4_address: ${GATEWAY_SUBNET:-172.30.83}.3
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: [no-new-privileges]
    init: true
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8338/readyz')"]
      interval: 10s
      start_period: 5m # the first start builds the sandbox's image
    restart: unless-stopped
    stop_grace_period: 30s # tasks get 20 s to end
    depends_on: [caddy] # so that Caddy stops last, and their callers get the results

  caddy:
    image: caddy:2
    environment:
      GATEWAY_HOST: ${GATEWAY_HOST:-localhost}
      GATEWAY_UPSTREAM: ${GATEWAY_SUBNET:-172.30.83}.3:8338
    ports: ["443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks:
      default:
        ipv4_address: ${GATEWAY_SUBNET:-172.30.83}.2
    read_only: true
    tmpfs: [/config]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    security_opt: [no-new-privileges]
    restart: unless-stopped

networks:
  default:
    ipam:
      config:
        - subnet: ${GATEWAY_SUBNET:-172.30.83}.0/29

secrets:
  master_key:
    file: ${MASTER_KEY_FILE:-/etc/fumehood/master.key}

volumes:
  data:
  certificates:
