# export TAILSPEND_TOKEN=$(openssl rand -hex 32); docker compose up --build
services:
  tailspend:
    build: .
    restart: unless-stopped
    init: true
    ports:
      - 127.0.0.1:8787:8787 # to share it, put a proxy with TLS in front
    environment:
      TAILSPEND_TOKEN: ${TAILSPEND_TOKEN:?Set it to a long secret}
      TAILSPEND_SEND_TOKEN: ${TAILSPEND_SEND_TOKEN:-}
      TAILSPEND_PUBLIC_URL: ${TAILSPEND_PUBLIC_URL:-}
      TAILSPEND_SMTP_PASSWORD: ${TAILSPEND_SMTP_PASSWORD:-}
      TAILSPEND_WEBHOOKS: ${TAILSPEND_WEBHOOKS:-}
    volumes:
      - home:/data
      # To watch a folder of the host, which user 10001 must be able to read:
      # - ./logs:/data/inbox:ro
    read_only: true
    tmpfs:
      - /tmp
    cap_drop:
      - ALL

volumes:
  home:
