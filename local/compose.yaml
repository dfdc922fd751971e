# One server with its Valkey and PostgreSQL. docs/self-hosting.md has the steps, which start with writing .env.
services:
  chat-rounds:
    build: {context: .., dockerfile: local/Dockerfile}
    restart: unless-stopped
    depends_on: [valkey, postgres]
    # Any other setting goes in .env too.
    env_file: .env
    environment:
      REDIS_URL: redis://default:${REDIS_PASSWORD:?set it in .env}@valkey:6379
      ARCHIVE_URL: postgres://chat:${POSTGRES_PASSWORD:?set it in .env}@postgres/chat?sslmode=disable
      CHAT_ROUNDS_REWRITE_AOF: "true"
    # Loopback only: a TLS proxy on this host serves the API to clients.
    ports:
      - 127.0.0.1:${API_PORT:-8080}:8080
      - 127.0.0.1:${METRICS_PORT:-9090}:9090
    volumes: [files:/data]
    read_only: true
    cap_drop: [ALL]
    stop_grace_period: 30s

  valkey:
    image: ${VALKEY_IMAGE:-valkey/valkey:8-alpine}
    restart: unless-stopped
    user: valkey
    environment:
      REDIS_PASSWORD: ${REDIS_PASSWORD:?set it in .env}
    # The configuration goes through standard input, because any user of the host can read a command line.
    command:
      - sh
      - -c
      - |
        rm -f temp-*
        exec valkey-server - <<CONFIG
        requirepass $$REDIS_PASSWORD
        appendonly yes
        appendfsync always
        save ""
        maxmemory ${REDIS_MAXMEMORY:-1gb}
        maxmemory-policy noeviction
        CONFIG
    volumes: [valkey:/data]

  postgres:
    image: ${POSTGRES_IMAGE:-postgres:18-alpine}
    restart: unless-stopped
    environment:
      POSTGRES_USER: chat
      POSTGRES_DB: chat
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: [postgres:/var/lib/postgresql]

volumes:
  files:
  valkey:
  postgres:
